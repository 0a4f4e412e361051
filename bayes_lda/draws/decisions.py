"""What the user brings to a decision: class proportions, a threshold, or costs."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_lda.data.training import Training
from bayes_lda.data.validation import NotEnoughDataError, as_numbers
from bayes_lda.draws.scorer import log_odds_against_rest
from bayes_lda.support.arrays import Floats, Indices, Labels, Mask
from bayes_lda.support.intervals import Interval
from bayes_lda.support.printing import listing


def as_proportions(priors: Any, training: Training) -> Floats:
    """Validate ``priors``, a sequence in class order or a mapping by label.

    Returns the proportions among the classes that have rows.
    """
    classes = training.table.all_classes
    if not isinstance(priors, Mapping | pd.Series):
        refuse_own_order(training, "priors", "a mapping by label")
    else:
        given = dict(priors)
        labels = classes.tolist()
        if set(given) != set(labels):
            error = NotEnoughDataError if set(given) > set(labels) else ValueError
            raise error(f"priors has labels {listing(given)}, but y has {listing(labels)}.")
        priors = [given[label] for label in labels]
    proportions = as_numbers(priors, "priors")
    if proportions.shape != classes.shape:
        error = NotEnoughDataError if proportions.size > len(classes) else ValueError
        raise error(
            f"priors must have length {len(classes)}, one value for each of the classes "
            f"{listing(classes)}; got shape {proportions.shape}."
        )
    seen = proportions[np.searchsorted(classes, training.classes)]
    if (proportions < 0).any() or not seen.all():
        raise ValueError(f"priors must be positive, not negative or zero; got {proportions}.")
    if abs(proportions.sum() - 1) > 1e-6:
        raise ValueError(f"priors must sum to 1, but sum to {proportions.sum():g}.")
    return seen / seen.sum()


def refuse_own_order(training: Training, name: str, remedy: str) -> None:
    """Refuse values given in class order, where the classes have two orders."""
    if training.schema.ordered_labels:
        raise ValueError(
            f"y is an ordered categorical, whose order is not that of classes_, "
            f"{listing(training.classes)}. To leave no doubt, give {name} as {remedy}."
        )


def as_threshold(threshold: Any, n_classes: int = 2) -> float:
    """A number, or the estimate of a threshold that ``operating_point`` chose."""
    threshold = threshold.estimate if isinstance(threshold, Interval) else threshold
    if not (isinstance(threshold, Real) and np.isfinite(float(threshold))):
        raise ValueError(f"threshold must be a finite number; got {threshold!r}.")
    if threshold and n_classes != 2:
        raise ValueError(
            f"threshold needs two classes, and this fit has {n_classes}. Use costs or priors, or "
            "in predict name one class as positive."
        )
    return float(threshold)


def positive_position(classes: Labels, positive: Any) -> int:
    """Which class is scored against the rest: by default the second of two."""
    if positive is None and len(classes) == 2:
        return 1
    if positive not in (labels := classes.tolist()):
        raise ValueError(
            f"positive must name the class to score against the rest, one of {listing(classes)}; "
            f"got {positive!r}."
        )
    return labels.index(positive)


def decide(scores: Floats, classes: Labels, threshold: Any, costs: Any, positive: Any) -> Indices:
    """Choose each row's class from its log probabilities, known up to a constant."""
    if positive is not None and threshold is None:
        raise ValueError("positive names the class that a threshold is for, so give threshold too.")
    if costs is not None:
        if threshold is not None:
            raise ValueError("Give threshold or costs, not both: costs imply a threshold.")
        return (softmax(scores, axis=1) @ _as_costs(costs, classes)).argmin(axis=1)
    if positive is not None:
        k = positive_position(classes, positive)
        return flag(log_odds_against_rest(scores, k) > as_threshold(threshold), k, scores)
    threshold = 0.0 if threshold is None else as_threshold(threshold, len(classes))
    if len(classes) == 2:
        return (scores[:, 1] - scores[:, 0] > threshold).astype(np.intp)
    return scores.argmax(axis=1)


def flag(flagged: Mask, k: int, scores: Floats) -> Indices:
    """Class ``k`` for the flagged rows, and for the rest the best scoring of the others."""
    others = np.delete(np.arange(scores.shape[1]), k)
    return np.where(flagged, k, others[scores[:, others].argmax(axis=1)])


def _as_costs(costs: Any, classes: Labels) -> Floats:
    if isinstance(costs, pd.DataFrame):
        labels = classes.tolist()
        if not set(costs.index) == set(costs.columns) == set(labels):
            raise ValueError(f"The index and columns of costs must both be {listing(labels)}.")
        costs = costs.reindex(index=labels, columns=labels)
    matrix = as_numbers(costs, "costs")
    size = len(classes)
    if matrix.shape != (size, size):
        raise ValueError(
            f"costs must have shape ({size}, {size}), with a row for each true class and a column "
            f"for each prediction; got {matrix.shape}."
        )
    if (matrix < 0).any():
        raise ValueError("costs must not be negative. Adding a constant to a row changes nothing.")
    regret = matrix - np.diag(matrix)[:, None]
    if (regret < 0).any() or not regret.any():
        raise ValueError(
            "costs must make errors dearer than right answers: each diagonal entry the least of "
            "its row, and some error above it."
        )
    return regret
