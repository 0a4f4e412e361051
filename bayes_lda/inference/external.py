"""Draws of the user's own model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.inference.diagnostics import diagnose
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.support.printing import listing

SAMPLE = ("chain", "draw")


@dataclass(frozen=True)
class External(Method):
    """Stands for a model that the package cannot sample again."""

    kind = "external"
    can_refit = False

    seed: int

    def estimate(self, training: Training) -> Estimate:
        raise ValueError("Your own model is not refitted here.")


def read_idata(idata: Any, training: Training) -> Estimate:
    """Read and diagnose draws of ``pi``, ``mu`` and ``Sigma``."""
    n_classes, p = training.moments.means.shape
    if "posterior" not in getattr(idata, "children", ()):
        raise ValueError("idata must be a DataTree with a posterior group, as pm.sample returns.")
    posterior, arrays = idata["posterior"].to_dataset(), []
    for dim, expected in {"class": training.classes.tolist(), "feature": training.names}.items():
        if dim in posterior.coords and (found := posterior[dim].values.tolist()) != expected:
            raise ValueError(f"idata has {dim} {listing(found)}; X and y give {listing(expected)}.")
    for name, shape in {"pi": (n_classes,), "mu": (n_classes, p), "Sigma": (p, p)}.items():
        if name not in posterior or posterior[name].ndim != 2 + len(shape):
            raise ValueError(f"The posterior needs a variable {name!r} of shape {shape} a draw.")
        values = np.concatenate(posterior[name].transpose(*SAMPLE, ...).values)
        if values.shape[1:] != shape:
            raise ValueError(f"{name!r} has shape {values.shape[1:]}; X and y give {shape}.")
        if not np.isfinite(values).all():
            raise ValueError(f"{name!r} has draws that are not finite. Was sampling interrupted?")
        arrays.append(values)
    recorded = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    stats = {
        str(name): values.values
        for name, values in recorded.items()
        if values.dims == SAMPLE and values.dtype.kind in "fiub"
    }
    draws = SampledDraws.of(training.units, *arrays)
    diagnostics = diagnose(draws.variables(), stats, "external", posterior.sizes["chain"])
    return Estimate(draws, {"parameter_prior": None}, diagnostics, stats)
