"""Held-out or left-out scores of one class against the rest, and summary metrics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.draws.decisions import positive_position
from bayes_lda.draws.scorer import log_odds_against_rest
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.support.arrays import Floats, Indices, Labels, Mask
from bayes_lda.support.printing import Printable, Section, listing

LEFT_OUT_WORTH = 2 / 3
"""Left-out scores share their training rows, which adds to the variance of what is
computed from them. Each therefore counts as this much of a row."""


@dataclass(frozen=True, repr=False, eq=False)
class LeaveOneOut(Printable):
    """Each training row's prediction from a fit without it.

    Pass it in place of a fit, with no rows, to ``roc_band`` or ``operating_point``.

    Attributes
    ----------
    classes : (classes,)
    codes : (rows,)
        Each row's true class, as a position in ``classes``.
    log_proba : (rows, classes)
    scores : (rows, classes)
        Log probabilities, up to a constant, with the class proportions held fixed. Leaving a row
        out lowers its own class's proportion, which would bias a ranking.
    pareto_k : (rows,)
        The reliability of importance sampling; NaN where it was not used.
    refitted : (rows,)
        Whether the row's prediction comes from a real refit.
    weights : (rows,)
        How many rows each one was worth in the fit.
    """

    classes: Labels
    codes: Indices
    log_proba: Floats
    scores: Floats
    pareto_k: Floats
    refitted: Mask
    weights: Floats

    @property
    def proba(self) -> Floats:
        """(rows, classes)."""
        return np.exp(self.log_proba)

    @property
    def predicted(self) -> Labels:
        """(rows,): the most probable labels."""
        return self.classes[self.log_proba.argmax(axis=1)]

    @property
    def metrics(self) -> pd.Series:
        """Error, log loss, Brier score and AUC."""
        return metrics(self.log_proba, self.codes, self.scores, self.weights)

    def _sections(self) -> list[Section]:
        title = f"Leave-one-out on {len(self.codes):,} rows ({self.refitted.sum():,} refitted)"
        return [title, self.metrics.to_frame("value")]


@dataclass(frozen=True, eq=False)
class Scores:
    """Rows' scores for one class, whether they belong to it, and how many rows each is worth."""

    scores: Floats
    truth: Mask
    positive: Any
    weights: Floats
    left_out: bool

    @property
    def worth(self) -> float:
        return LEFT_OUT_WORTH if self.left_out else 1.0


def score_rows(fit: Any, X: Any, y: Any, positive: Any, ranking_only: bool = False) -> Scores:
    """Score test rows with any fitted classifier, or read the scores of a ``LeaveOneOut``."""
    if left_out := isinstance(fit, LeaveOneOut):
        if X is not None or y is not None:
            raise ValueError("A leave-one-out result has its own rows: pass no X or y with it.")
        counted = fit.weights > 0
        classes = fit.classes
        codes = fit.codes[counted]
        weights = fit.weights[counted]
        k = positive_position(classes, positive)
        scores = log_odds_against_rest(fit.scores[counted], k)
    else:
        check_is_fitted(fit)
        if X is None:
            raise ValueError("Pass the test rows X and y, or loo(fit, X, y) in place of the fit.")
        X, y, _ = paired(X, y)
        classes = np.asarray(fit.classes_)
        k = positive_position(classes, positive)
        scores = log_odds(fit, X, k, ranking_only)
        codes = label_positions(y, classes, len(scores))
        weights = np.ones(len(scores))
    truth = codes == k
    if truth.all() or not truth.any():
        raise ValueError(f"y needs rows both of class {listing(classes[[k]])} and of the others.")
    if np.isnan(scores).any():
        raise ValueError(
            f"The classifier scored rows {listing(np.flatnonzero(np.isnan(scores)))} NaN."
        )
    return Scores(scores, truth, classes.tolist()[k], weights, left_out)


def log_odds(classifier: Any, X: Any, k: int, ranking_only: bool = False) -> Floats:
    """Class ``k``'s log-odds under any classifier, or its margin if it has no probabilities."""
    binary = len(classifier.classes_) == 2
    # Margins rank rows that probabilities, once rounded to 0 or 1, would tie.
    margins_serve = isinstance(classifier, BaseLDA) or ranking_only
    if hasattr(classifier, "predict_proba") and not (
        binary and margins_serve and hasattr(classifier, "decision_function")
    ):
        if isinstance(classifier, BaseLDA):
            return log_odds_against_rest(classifier.decision_function(X), k)
        with np.errstate(divide="ignore"):
            return log_odds_against_rest(np.log(classifier.predict_proba(X)), k)
    margins = np.asarray(classifier.decision_function(X))
    return margins * (1 if k else -1) if binary else margins[:, k]


def placements(scores: Floats, among: Floats) -> Floats:
    """The share of ``among`` that each score exceeds, with ties counted half."""
    ordered = np.sort(among)
    order = np.argsort(scores)
    below = sum(np.searchsorted(ordered, scores[order], side) for side in ("left", "right"))
    shares = np.empty(len(scores))
    shares[order] = below / (2 * len(among))
    return shares


def area(scores: Floats, truth: Mask, weights: Floats) -> float:
    """The chance that a positive row outranks a negative one, with ties counted half."""
    negatives = np.flatnonzero(~truth)
    negatives = negatives[np.argsort(scores[negatives])]
    weight_below = np.cumulative_sum(weights[negatives], include_initial=True)
    positives = np.flatnonzero(truth)
    positives = positives[np.argsort(scores[positives])]  # sorted keys search much faster
    ends = (np.searchsorted(scores[negatives], scores[positives], s) for s in ("left", "right"))
    beaten = sum(weight_below[end] for end in ends) / (2 * weight_below[-1])
    return float(np.average(beaten, weights=weights[positives]))


def metrics(
    log_proba: Floats, codes: Indices, ranking: Floats | None = None, weights: Floats | None = None
) -> pd.Series:
    """Error, log loss, Brier score, and the AUC averaged over classes against the rest.

    scikit-learn's versions take probabilities, and so clip and tie the confident rows.
    """
    n_classes = log_proba.shape[1]
    ranking = log_proba if ranking is None else ranking
    weights = np.ones(len(codes)) if weights is None else weights
    truth = codes[:, None] == np.arange(n_classes)
    aucs = []
    for k in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)).tolist():
        scores = log_odds_against_rest(ranking, k)
        aucs.append(area(scores, truth[:, k], weights))
    squares = np.average(np.square(np.exp(log_proba) - truth).sum(axis=1), weights=weights)
    return pd.Series(
        {
            "error": np.average(log_proba.argmax(axis=1) != codes, weights=weights),
            "log_loss": -np.average(log_proba[truth], weights=weights),
            "brier": squares / 2 if n_classes == 2 else squares,
            "auc": np.mean(aucs) if aucs else np.nan,
        }
    )
