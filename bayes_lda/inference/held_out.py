"""Held-out p(y | x), by which the pooling is chosen and a stack is weighted.

The likelihood of X would be the wrong guide: a column that is nearly constant in one class earns
much of it, and gives confident nonsense.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from bayes_lda.data.groups import stratified_splits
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


class Fold(NamedTuple):
    """The rows to fit, and the values, classes and counts of those held out."""

    number: int
    kept: RowSample
    values: Floats
    codes: Indices
    counts: Floats


def folds(training: Training, seed: int) -> Iterator[Fold]:
    """Stratified folds of the table's sample of rows."""
    rows = training.rows.bounded(training.moments.counts)
    copies = rows.weights.round() if training.table.weights.whole else np.ones(len(rows.codes))
    dealt = _deal(rows.codes, copies, len(training.classes), np.random.default_rng([seed, 3]))
    for number in np.flatnonzero(dealt.any(axis=1)).tolist():
        out = np.flatnonzero(dealt[number])
        kept = rows.totals / copies * (copies - dealt[number])
        counts = (rows.totals - kept)[out]
        yield Fold(number, replace(rows, totals=kept), rows.values[out], rows.codes[out], counts)


def group_folds(rows: RowSample, groups: Indices, seed: int) -> Iterator[Fold]:
    """Folds that keep these rows' groups whole."""
    for number, (_, out) in enumerate(stratified_splits(FOLDS, rows.codes, groups, seed)):
        kept = rows.totals.copy()
        kept[out] = 0
        held_out = rows.values[out], rows.codes[out], rows.totals[out]
        yield Fold(number, replace(rows, totals=kept), *held_out)


def cross_validate(training: Training, sketch: Sketcher, n_candidates: int, seed: int) -> HeldOut:
    log_probas, counts = [np.empty((n_candidates, 0))], [np.empty(0)]
    with progress_bar("Cross-validating", FOLDS) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the folds' columns, which the user never sees
        for fold in folds(training, seed):
            try:
                predictors = sketch(fold.kept, fold.number)
            except NotEnoughDataError:
                continue
            log_proba = np.full((n_candidates, len(fold.codes)), -np.inf)
            for own, predict in zip(log_proba, predictors, strict=True):
                if predict is not None:
                    own[:] = predict(fold.values)[np.arange(len(own)), fold.codes]
            log_probas.append(log_proba)
            counts.append(fold.counts)
            bar.update()
    held_out = HeldOut(np.hstack(log_probas), np.concatenate(counts))
    return held_out.among(np.ones(n_candidates, dtype=bool))


def _deal(codes: Indices, copies: Floats, n_classes: int, rng: np.random.Generator) -> Floats:
    """(folds, rows): each row's copies, dealt round the folds like cards. A lone row stays in."""
    order = np.lexsort([rng.random(len(codes)), codes])
    before = np.empty(len(codes))
    before[order] = np.cumsum(copies[order]) - copies[order]
    offsets = before + FOLDS - 1 - np.arange(FOLDS)[:, None]
    dealt = (offsets + copies) // FOLDS - offsets // FOLDS
    sizes = np.bincount(codes, copies, n_classes)
    return dealt * ((sizes[codes] > 1) & sizes.all())


def predictor(training: Training, draws: Draws) -> Predictor:
    width = len(draws) * draws.n_classes

    def log_proba(X: Floats) -> Floats:
        scores = evaluate(lambda seen: draws.marginal(seen).class_scores, X, training, width)
        return log_softmax(scores, axis=1)

    return log_proba
