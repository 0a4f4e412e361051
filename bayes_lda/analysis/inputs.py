"""Check what the analyses are given: the training rows, and a seed."""

from typing import Any

import numpy as np

from bayes_lda.analysis.pipelines import fitted_steps
from bayes_lda.data.distributed import paired
from bayes_lda.data.sums import membership
from bayes_lda.data.weights import WeightSums, as_weights
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.randomness import RandomState, as_seed


def training_rows(
    fit: Fit, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Floats, Indices, Floats]:
    """As ``Fit.labelled_rows``, but refuse any rows other than those that were fitted.

    Also returns how many rows each one was worth in the fit.
    """
    X, y, sample_weight = paired(X, y, sample_weight)
    values, codes = fit.labelled_rows(X, y)
    training, counts = fit.training, fit.training.moments.counts
    weights = as_weights(sample_weight, len(values))
    factor = WeightSums.of(weights, len(values)).factor(len(counts))
    weights = np.ones(len(values)) if weights is None else factor * weights
    same = np.allclose(np.bincount(codes, weights, len(counts)), counts)
    if same:
        offsets = training.units.standardise(values)
        offsets -= training.observed_means[codes]
        offsets[~np.isfinite(offsets)] = 0
        misses = membership(codes, weights, len(counts)) @ offsets
        same = (np.abs(misses) < 1e-4 * counts[:, None]).all()
    if not same:
        raise ValueError(
            "X and y must be the rows that were fitted, but their class counts or means differ. "
            "For a weighted fit, loo takes the same sample_weight; elsewhere, repeat each row as "
            "often as it counts."
        )
    return values, codes, weights


def generator(estimator: Any, random_state: RandomState) -> np.random.Generator:
    """A stream apart from the sampler's, from ``random_state`` or else the fit's own seed."""
    last = fitted_steps(estimator)[-1]
    seed = getattr(last, "seed_", 0) if random_state is None else as_seed(random_state)
    return np.random.default_rng([seed, 1])
