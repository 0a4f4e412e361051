"""Rows like a pipeline's training rows, in the user's units, from the fit at its end."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import FunctionTransformer

from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.support.arrays import Floats

_ROWS = 1000
_MAGNITUDES = np.geomspace(1e-12, 1e12, 1201)


def typical_rows(fitted: Fitted) -> Any:
    """Rows of each class, taken back through the steps; None if some step cannot be undone."""
    draws, training = fitted.fit.draws, fitted.fit.training
    if training.schema.levels:
        return None
    codes = np.arange(_ROWS) % draws.n_classes
    noise = np.random.default_rng(0).standard_normal((_ROWS, len(training.names)))
    rows = training.user_points(draws.mean_means[codes] + draws.covariance.power(noise, 0.5))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about rows that the user never sees
        for step in reversed(fitted.steps):
            try:
                rows = _undone(step, rows)
            except (AttributeError, KeyError, TypeError, ValueError):
                return None
    return as_input(fitted.steps[0], rows)


def _undone(step: Any, outputs: Floats) -> Floats:
    """Each way back is checked by going forward again. Raises ValueError if it fails that."""
    checked = np.arange(outputs.shape[1])
    if isinstance(step, SelectorMixin):
        inputs = np.zeros((len(outputs), step.n_features_in_))
        inputs[:, step.get_support()] = outputs
        return inputs
    if isinstance(step, FunctionTransformer) and step.inverse_func is None:
        inputs = _by_search(step, outputs)
    elif hasattr(step, "inverse_transform") and not hasattr(step, "add_indicator"):
        inputs = np.asarray(step.inverse_transform(outputs), dtype=float)
    else:  # it may pass its columns on beside others, as an imputer or a polynomial does
        own = getattr(step, "feature_names_in_", [f"x{j}" for j in range(step.n_features_in_)])
        checked = np.array(list(map(list(step.get_feature_names_out()).index, own)))
        inputs = outputs[:, checked]
    valid = np.isfinite(inputs).all(axis=1)
    again = np.asarray(step.transform(as_input(step, inputs[valid])), dtype=float)
    misses = np.median(np.abs(again - outputs[valid])[:, checked], axis=0)
    if not (misses <= 0.05 * outputs[:, checked].std(axis=0) + 1e-9).all():
        raise ValueError
    return inputs[valid]


def _by_search(step: FunctionTransformer, outputs: Floats) -> Floats:
    """Invert a function of each column on its own, such as a logarithm, where it rises."""
    grid = np.concatenate([-_MAGNITUDES[::-1], [0], _MAGNITUDES])
    trials = np.tile(grid[:, None], step.n_features_in_)
    images = np.asarray(step.transform(as_input(step, trials)), dtype=float)
    columns = []
    for image, wanted in zip(images.T, outputs.T, strict=True):
        finite = np.isfinite(image)
        if (np.diff(image[finite]) < 0).any():
            raise ValueError
        columns.append(np.interp(wanted, image[finite], grid[finite], np.nan, np.nan))
    return np.column_stack(columns)


def as_input(step: Any, rows: Floats) -> Any:
    """The rows under the column names that the step was fitted with, if it had any."""
    names = getattr(step, "feature_names_in_", None)
    return rows if names is None else pd.DataFrame(rows, columns=names)
