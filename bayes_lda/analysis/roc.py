"""The ROC curve of a fitted classifier, with a band (eq. 15)."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.fits import generator
from bayes_lda.analysis.scoring import Scored, placements, score_rows
from bayes_lda.arrays import Floats, RandomState
from bayes_lda.intervals import Interval, quantiles, tails
from bayes_lda.printing import Printable, Section, percent

PRIOR_ROWS = 0.5
"""The weight of one row added to each class at a random rank, so that no band has zero width."""

LEFT_OUT_WORTH = 0.5
"""Left-out scores share their training rows, which up to doubles the variance of what is
computed from them. Each therefore counts as this much of a row."""

_GRID = np.linspace(0, 1, 201)
_MOST_VERTICES = 2000


@dataclass(frozen=True, repr=False, eq=False)
class RocBand(Printable):
    """An ROC curve, with a band for the curve that the classifier has on unlimited rows.

    Attributes
    ----------
    fpr, tpr, lower, upper : (points,)
        A grid of false positive rates; the observed true positive rate, and its bounds.
    auc : Interval
    positive : label
    n_positive, n_negative : int
    simultaneous : bool
    left_out : bool
        Whether the scores came from leave-one-out.
    """

    fpr: Floats
    tpr: Floats
    lower: Floats
    upper: Floats
    auc: Interval
    positive: Any
    n_positive: int
    n_negative: int
    simultaneous: bool
    left_out: bool

    @property
    def description(self) -> str:
        """What the band covers."""
        kind = "simultaneous" if self.simultaneous else "pointwise"
        return f"{percent(self.auc.prob)} {kind} band for the fitted classifier's true curve"

    def to_frame(self) -> pd.DataFrame:
        """The curve and its bounds."""
        return pd.DataFrame({key: getattr(self, key) for key in ("fpr", "tpr", "lower", "upper")})

    def _sections(self) -> list[Section]:
        rows = f"{self.n_positive:,} positive and {self.n_negative:,} negative rows"
        return [
            f"ROC for class {self.positive!r}, from {rows}" + ", left out in turn" * self.left_out,
            f"AUC {self.auc}",
            self.description,
            self.to_frame().iloc[[2, 10, 20, 40, 100]].set_index("fpr"),
        ]


def roc_band(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    positive: Any = None,
    prob: float = 0.95,
    simultaneous: bool = False,
    draws: int = 2000,
    random_state: RandomState = None,
) -> RocBand:
    """The ROC curve and AUC of a fitted classifier, with Bayesian bootstrap intervals.

    Parameters
    ----------
    fit : any fitted scikit-learn classifier, or a LeaveOneOut
    X, y
        Rows that were not used for fitting. Omit them with a ``LeaveOneOut``.
    positive : label, optional
        The class scored against the rest; by default the second of two.
    prob : float
    simultaneous : bool
        Cover the whole curve at once, not each false positive rate on its own.
    draws : int
        Bootstrap replicates.
    random_state : int, Generator or RandomState, optional
        By default the fit's own seed, or 0.
    """
    low, high = tails(prob)
    if not (isinstance(draws, Integral) and draws >= 20):
        raise ValueError(f"draws must be a whole number from 20 up; got {draws!r}.")
    scored = score_rows(fit, X, y, positive, ranking_only=True)
    negatives, positives = staircase(scored)
    worth = LEFT_OUT_WORTH if scored.left_out else 1.0
    curves, areas = bootstrap(
        negatives * worth, positives * worth, draws, generator(fit, random_state)
    )

    tpr = np.interp(_GRID, _corners(negatives), _corners(positives))
    lower, upper = _envelope(curves, prob) if simultaneous else quantiles(curves, (low, high))
    auc = placements(scored.scores[scored.truth], scored.scores[~scored.truth]).mean()
    return RocBand(
        fpr=_GRID.copy(),
        tpr=tpr,
        lower=np.minimum(lower, tpr),
        upper=np.maximum(upper, tpr),
        auc=Interval.around(auc, quantiles(areas, (low, high)), prob),
        positive=scored.positive,
        n_positive=int(positives.sum()),
        n_negative=int(negatives.sum()),
        simultaneous=simultaneous,
        left_out=scored.left_out,
    )


def staircase(scored: Scored) -> tuple[Floats, Floats]:
    """The negative and positive rows in each straight piece of the curve, best scores first.

    Tied scores make one sloping piece. A piece's bootstrap weight is one gamma draw however many
    rows it holds, and pieces too short to see are joined, so cost does not grow with the rows.
    """
    order = np.argsort(scored.scores)[::-1]
    scores, truth = scored.scores[order], scored.truth[order]
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    positives = np.cumsum(truth)[ends]
    totals = np.array([ends + 1 - positives, positives])
    heading = np.sign(np.diff(totals, prepend=0)).T @ [1, 2]
    totals = totals[:, np.append((heading[1:] != heading[:-1]) | (heading[1:] == 3), True)]
    if totals.shape[1] > _MOST_VERTICES:
        stretches = ((totals / totals[:, -1:]).mean(axis=0) * _MOST_VERTICES / 2).astype(int)
        crossing = np.diff(stretches) > 0
        totals = totals[:, np.append(crossing, True) | np.append(True, crossing)]
    pieces = np.diff(totals, prepend=0).astype(float)
    return pieces[0], pieces[1]


def bootstrap(
    negatives: Floats, positives: Floats, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw curves (grid, draws) and their areas, with Dirichlet weights within each class."""
    extra_negative = rng.beta(PRIOR_ROWS, negatives.sum(), draws)
    extra_positive = rng.beta(PRIOR_ROWS, positives.sum(), draws)
    heights, places = rng.uniform(size=(2, draws))
    curves, areas = np.empty((draws, len(_GRID))), np.empty(draws)
    for i, (wide, high) in enumerate(zip(extra_negative, extra_positive, strict=True)):
        fpr, tpr = (_corners(rng.standard_gamma(rows)) for rows in (negatives, positives))
        fpr, tpr = _add_step(fpr, tpr, wide, heights[i])
        tpr, fpr = _add_step(tpr, fpr, high, places[i])
        curves[i], areas[i] = np.interp(_GRID, fpr, tpr), np.trapezoid(tpr, fpr)
    return curves.T, areas


def _corners(weights: Floats) -> Floats:
    totals = np.concatenate([[0], weights.cumsum()])
    return totals / totals[-1]


def _add_step(along: Floats, across: Floats, size: float, level: float) -> tuple[Floats, Floats]:
    """Insert a piece of length ``size`` running ``along``, where ``across`` is ``level``."""
    i, along = across.searchsorted(level, side="right"), along * (1 - size)
    start = np.interp(level, across, along)
    return (
        np.concatenate([along[:i], [start, start + size], along[i:] + size]),
        np.concatenate([across[:i], [level, level], across[i:]]),
    )


def _envelope(curves: Floats, prob: float) -> tuple[Floats, Floats]:
    """The narrowest band of equal pointwise level that holds ``prob`` of the curves whole."""
    ordered, draws = np.sort(curves, axis=1), curves.shape[1]
    depth = np.full(draws, draws)
    for values, sorted_values in zip(curves, ordered, strict=True):
        below = sorted_values.searchsorted(values, side="right") - 1
        above = draws - 1 - sorted_values.searchsorted(values, side="left")
        depth = np.minimum(depth, np.minimum(below, above))
    rank = int(np.quantile(depth, 1 - prob, method="lower"))
    return ordered[:, rank], ordered[:, -1 - rank]
