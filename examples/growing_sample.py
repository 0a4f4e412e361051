"""When does the posterior matter? The two boundaries and the truth, as rows are added."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayes_lda as bl
from bayes_lda import plots


def main(folder: Path = Path("output")) -> None:
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    shift, covariance = np.array([2.0, 0.0]), np.array([[1, 0.5], [0.5, 1]])
    sick = np.arange(11_000) % 2
    X = pd.DataFrame(rng.multivariate_normal([0, 0], covariance, len(sick)) + sick[:, None] * shift)
    X.columns, y = ["marker A", "marker B"], np.array(["healthy", "sick"])[sick]
    limits, coef = [(-4, 6), (-4, 4)], np.linalg.solve(covariance, shift)

    figure, axes = plt.subplots(1, 3, figsize=(12, 4.6), layout="constrained")
    for ax, n in zip(axes, (20, 100, 1000), strict=True):
        plugin, bayes = bl.PluginLDA().fit(X[:n], y[:n]), bl.BayesianLDA().fit(X[:n], y[:n])
        print(
            f"\n{n} rows", bl.compare(plugin, bayes, X[1000:], y[1000:]).metrics.round(3), sep="\n"
        )
        band, line = (bl.boundary_band(fit, limits=limits) for fit in (bayes, plugin))
        plots.boundary(band, X[:n], y[:n], plugin=line, ax=ax)
        truth = ax.axline(shift / 2, slope=-coef[0] / coef[1], color="#009E73", linewidth=1.3)
        ax.set(title=f"{n:,} rows", xlim=limits[0], ylim=limits[1])
        (legend := ax.get_legend()).remove()
    names = [*(text.get_text() for text in legend.get_texts()), "true boundary"]
    figure.legend(
        [*legend.legend_handles, truth], names, loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(folder / "growing_sample.png", dpi=130)


if __name__ == "__main__":
    main()
