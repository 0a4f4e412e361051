"""Draws as ArviZ's ``DataTree``, with the user's names."""

from typing import Any

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.base import Variables
from bayes_lda.inference.external import SAMPLE
from bayes_lda.inference.method import Estimate


def to_idata(estimate: Estimate, training: Training) -> Any:
    import xarray as xr

    draws, classes = estimate.draws, training.classes
    chains = estimate.diagnostics.chains if estimate.diagnostics else 1
    features = dict.fromkeys(("feature", "feature_bis"), training.names)
    labels = {"class": classes, "score": classes[1:] if len(classes) == 2 else classes, **features}
    variables = draws.variables() | estimate.extras
    # ArviZ's tables mislabel the coefficients unless their scores are met before their features.
    ordered = dict(sorted(variables.items(), key=lambda item: item[0] not in ("pi", "intercept")))
    groups = {"posterior": by_chain(ordered, chains, estimate.labels | labels)}
    constants = draws.constants()
    thinned = {name: value for name, value in constants.items() if "sample" in value[0]}
    if thinned:
        kept = np.arange(0, len(draws), int(constants["stride"][1]))
        chain, draw = np.divmod(kept, len(draws) // chains)
        coords = {"chain": ("sample", chain), "draw": ("sample", draw), **features}
        groups["posterior_thinned"] = xr.Dataset(thinned, coords)
    if estimate.stats:
        stats: Variables = {name: ((), values.ravel()) for name, values in estimate.stats.items()}
        groups["sample_stats"] = by_chain(stats, chains, {})
    return xr.DataTree.from_dict(groups)


def by_chain(variables: Variables, chains: int, labels: dict[str, Any]) -> Any:
    """A Dataset of variables whose first axis runs through each chain's draws in turn."""
    import xarray as xr

    arrays = {
        name: ((*SAMPLE, *dims), values.reshape(chains, -1, *values.shape[1:]))
        for name, (dims, values) in variables.items()
    }
    dataset = xr.Dataset(arrays)
    labels = labels | {dim: np.arange(dataset.sizes[dim]) for dim in SAMPLE}
    return dataset.assign_coords({dim: labels[dim] for dim in dataset.dims if dim in labels})
