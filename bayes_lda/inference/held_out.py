"""Held-out p(y | x), by which the pooling is chosen and a stack is weighted.

The likelihood of X would be the wrong guide: a column that is nearly constant in one class earns
much of it, and gives confident nonsense.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.draws.base import Draws
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.support.arrays import Floats, Indices, Mask
from bayes_lda.support.progress import progress_bar

FOLDS = 5

type Predictor = Callable[[Floats], Floats]
"""From rows to their log probabilities (rows, classes)."""

type Sketcher = Callable[[RowSample, int], Sequence[Predictor | None]]
"""From a fold's training rows and number to each candidate's quick fit, or None if it has none."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each candidate's log probability (candidates, rows) of rows' classes, and their counts.

    A candidate that could not be fitted without a row gives it minus infinity.
    """

    log_proba: Floats
    counts: Floats

    def among(self, candidates: Mask) -> "HeldOut":
        """Of these candidates alone, on the rows that any of them scored."""
        scored = np.isfinite(self.log_proba[candidates]).any(axis=0)
        return HeldOut(self.log_proba[candidates][:, scored], self.counts[scored])

    @property
    def log_loss(self) -> Floats:
        """(candidates,): NaN if no row could be held out."""
        return -(self.log_proba @ self.counts) / (self.counts.sum() or np.nan)


def cross_validate(training: Training, sketch: Sketcher, n_candidates: int, seed: int) -> HeldOut:
    """Score the table's sample of rows in stratified folds. Equal rows stay together."""
    rows = training.rows.bounded(training.moments.counts)
    folds = _folds(rows.codes, len(training.classes), np.random.default_rng([seed, 3]))
    log_proba = np.full((n_candidates, len(folds)), -np.inf)
    with progress_bar("Cross-validating", FOLDS) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the folds' columns, which the user never sees
        for fold in np.unique(folds[folds >= 0]).tolist():
            out = np.flatnonzero(folds == fold)
            try:
                predictors = sketch(replace(rows, totals=rows.totals * (folds != fold)), fold)
            except NotEnoughDataError:
                continue
            for candidate, predict in enumerate(predictors):
                if predict is not None:
                    scores = predict(rows.values[out])
                    log_proba[candidate, out] = scores[np.arange(len(out)), rows.codes[out]]
            bar.update()
    return HeldOut(log_proba, rows.totals).among(np.ones(n_candidates, dtype=bool))


def _folds(codes: Indices, n_classes: int, rng: np.random.Generator) -> Indices:
    """Each row's fold, or -1 if it is all that its class has."""
    sizes = np.bincount(codes, minlength=n_classes)
    folds = np.empty(len(codes), dtype=np.intp)
    folds[np.lexsort([rng.random(len(codes)), codes])] = np.arange(len(codes)) % FOLDS
    return np.where((sizes[codes] > 1) & sizes.all(), folds, -1)


def predictor(training: Training, draws: Draws) -> Predictor:
    width = len(draws) * draws.n_classes

    def log_proba(X: Floats) -> Floats:
        scores = evaluate(lambda seen: draws.marginal(seen).class_scores, X, training, width)
        return log_softmax(scores, axis=1)

    return log_proba
