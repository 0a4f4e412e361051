"""Ranks, the AUC, and the summary metrics of predicted probabilities."""

import numpy as np

from bayes_lda.support.arrays import Floats, Indices, Mask


def placements(scores: Floats, among: Floats, weights: Floats | None = None) -> Floats:
    """The share of ``among``, by its ``weights``, that each score exceeds. Ties count half."""
    ranking = np.argsort(among)
    ordered = among[ranking]
    weights = np.ones(len(among)) if weights is None else weights[ranking]
    weight_below = np.cumulative_sum(weights, include_initial=True)
    order = np.argsort(scores)  # sorted keys search much faster
    ends = (np.searchsorted(ordered, scores[order], side) for side in ("left", "right"))
    shares = np.empty(len(scores))
    shares[order] = sum(weight_below[end] for end in ends) / (2 * weight_below[-1])
    return shares


def class_placements(scores: Floats, truth: Mask, weights: Floats) -> Floats:
    """The share of the other class that each row is rightly ranked against, as in DeLong's test."""
    shares = np.empty(len(scores))
    shares[truth] = placements(scores[truth], scores[~truth], weights[~truth])
    shares[~truth] = 1 - placements(scores[~truth], scores[truth], weights[truth])
    return shares


def area(scores: Floats, truth: Mask, weights: Floats) -> float:
    """The chance that a positive row outranks a negative one, with ties counted half."""
    beaten = placements(scores[truth], scores[~truth], weights[~truth])
    return float(np.average(beaten, weights=weights[truth]))


def mean_area(scores: Floats, codes: Indices, weights: Floats) -> float:
    """The AUC of each class's own column against the rest, averaged over the classes."""
    present = np.unique(codes[weights > 0])
    if len(present) < 2:
        return np.nan
    return float(np.mean([area(scores[:, k], codes == k, weights) for k in present]))


def losses(log_proba: Floats, codes: Indices, weights: Floats) -> dict[str, float]:
    """Log loss and Brier score. scikit-learn's take probabilities, and clip the confident rows."""
    counted = weights > 0
    log_proba, codes, weights = log_proba[counted], codes[counted], weights[counted]
    truth = codes[:, None] == np.arange(log_proba.shape[1])
    squares = np.average(np.square(np.exp(log_proba) - truth).sum(axis=1), weights=weights)
    return {
        "log_loss": -np.average(log_proba[truth], weights=weights),
        "brier": squares / 2 if log_proba.shape[1] == 2 else squares,
    }
