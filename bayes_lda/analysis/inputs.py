"""Check what the analyses are given: an estimator, labelled rows and a seed."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.validation import label_positions
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.randomness import RandomState, as_seed


def fit_of(estimator: Any) -> Fit:
    if not isinstance(estimator, BaseLDA):
        raise TypeError(
            f"Expected a fitted BayesianLDA or PluginLDA; got {type(estimator).__name__}. From a "
            "pipeline, pass its last step, with rows transformed by the steps before it."
        )
    return estimator.fit_


def labelled_rows(fit: Fit, X: Any, y: Any) -> tuple[Floats, Indices]:
    """The values of X, checked against the fit's columns, and each label's position."""
    values = fit.training.read(X)
    return values, label_positions(y, fit.training.classes, len(values))


def training_rows(fit: Fit, X: Any, y: Any) -> tuple[Floats, Indices]:
    """As ``labelled_rows``, but refuse any rows other than those that were fitted."""
    values, codes = labelled_rows(fit, X, y)
    training, counts = fit.training, fit.training.moments.counts
    same = np.allclose(np.bincount(codes, minlength=len(counts)), counts)
    if same:
        means = pd.DataFrame(training.units.standardise(values)).groupby(codes).mean().to_numpy()
        same = not (np.abs(means - training.observed_means) > 1e-4).any()
    if not same:
        raise ValueError(
            "X and y must be the rows that were fitted, but their class counts or means differ. "
            "For a fit with sample_weight, repeat each row as often as its weight."
        )
    return values, codes


def generator(estimator: Any, random_state: RandomState) -> np.random.Generator:
    """A stream apart from the sampler's, from ``random_state`` or else the fit's own seed."""
    seed = getattr(estimator, "seed_", 0) if random_state is None else as_seed(random_state)
    return np.random.default_rng([seed, 1])
