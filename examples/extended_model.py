"""Labels are costly and measurements cheap. Can unlabelled rows sharpen the boundary?

Adds a mixture likelihood to the PyMC model, samples it, and makes an estimator of the draws.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm

import bayes_lda as bl
from bayes_lda import plots


def main(folder: Path = Path("output")) -> None:
    folder.mkdir(exist_ok=True)
    sick = np.arange(400) % 2
    marker = pd.DataFrame({"marker": np.random.default_rng(0).normal(10 + 6 * sick, 2)})
    X, y, unlabelled = marker[:8], np.array(["healthy", "sick"])[sick[:8]], marker["marker"][8:]

    with bl.build_model(X, y, likelihood="moments") as model:
        pm.NormalMixture(
            "unlabelled", model["pi"], model["mu"][:, 0], model["sigma"][0], observed=unlabelled
        )
        idata = pm.sample(chains=4, random_seed=0, quiet=True)
    fits = {
        "8 labelled rows": bl.BayesianLDA().fit(X, y),
        "and 392 unlabelled": bl.BayesianLDA.from_idata(idata, X, y),
    }

    figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True, layout="constrained")
    for ax, (name, fit) in zip(axes, fits.items(), strict=True):
        band = bl.boundary_band(fit, limits=(3, 23))
        print(f"{name}: cut-off {band.cutoff}; the truth is 13")
        plots.boundary(band, ax=ax).set_title(name)
    figure.savefig(folder / "extended_model.png", dpi=130)


if __name__ == "__main__":
    main()
