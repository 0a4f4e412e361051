"""The ROC curve of a fitted classifier, with a band (eq. 15)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.inputs import generator
from bayes_lda.analysis.performance.design import PRIOR_ROWS
from bayes_lda.analysis.performance.one_class import OneClass
from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.data.validation import check_count
from bayes_lda.support.arrays import CACHE_VALUES, Floats, blocks
from bayes_lda.support.intervals import Interval, quantiles, tails
from bayes_lda.support.metrics import area, class_placements
from bayes_lda.support.printing import Printable, Section, percent
from bayes_lda.support.randomness import RandomState

_GRID = np.arange(201) / 200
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
    source : {"", "cross-validated", "left out"}
        Where the scores came from, if not from test rows.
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
    source: str

    @property
    def left_out(self) -> bool:
        """Whether the scores came from ``loo`` or ``cross_predict``."""
        return bool(self.source)

    @property
    def description(self) -> str:
        """What the band covers."""
        kind = "simultaneous" if self.simultaneous else "pointwise"
        return f"{percent(self.auc.prob)} {kind} band for the fitted classifier's true curve"

    def to_frame(self) -> pd.DataFrame:
        """The curve and its bounds.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = bl.roc_band(bl.loo(fit, X, y), positive=2).to_frame()
        """
        return pd.DataFrame({key: getattr(self, key) for key in ("fpr", "tpr", "lower", "upper")})

    def _sections(self) -> list[Section]:
        rows = f"{self.n_positive:,} positive and {self.n_negative:,} negative rows"
        return [
            f"ROC for class {self.positive!r}, from {rows}" + f", {self.source}" * self.left_out,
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
    sample_weight: Any = None,
    groups: Any = None,
) -> RocBand:
    """The ROC curve and AUC of a classifier or of scores, with Bayesian bootstrap intervals.

    Parameters
    ----------
    fit : any fitted scikit-learn classifier, or Scores
    X, y
        Rows that were not used for fitting. Omit them with ``Scores``.
    positive : label, optional
        The class scored against the rest; by default the second of two.
    prob : float
    simultaneous : bool
        Cover the whole curve at once, not each false positive rate on its own.
    draws : int
        Bootstrap replicates.
    random_state : int, Generator or RandomState, optional
        By default the fit's own seed, or 0.
    sample_weight, groups : arrays of shape (rows,), optional
        As for ``from_scores``. ``Scores`` keep their own unless these are given.

    Returns
    -------
    RocBand

    References
    ----------
    Gu, Ghosal and Roy (2008), "Bayesian bootstrap estimation of ROC curve", Statistics in
    Medicine 27(26).

    Examples
    --------
    >>> half = bl.PluginLDA().fit(X[::2], y[::2])
    >>> bl.roc_band(half, X[1::2], y[1::2], positive=2).auc.lower > 0.9
    True
    """
    low, high = tails(prob)
    check_count("draws", draws, 20, 50_000)
    scores = as_scores(fit, X, y, sample_weight, groups, "ranking")
    scored, left_out = OneClass.of(scores, positive), bool(scores.source)
    design = scored.design
    pieces = staircase(scored)
    rng = generator(fit, random_state)
    # NumPy's gamma changes its method at a shape of 1, so a last digit must not decide that.
    shapes = (_worth(scored, pieces) * pieces).round(9)
    curves, areas, shares = bootstrap(shapes, draws, rng)

    # A step that lies on the grid must not fall to either side of it by its last digit.
    tpr = np.interp(_GRID, *_corners(pieces).round(14))
    lower, upper = _envelope(curves, prob) if simultaneous else quantiles(curves, (low, high))
    if left_out:
        upper = np.maximum(upper, _GRID)
    auc = area(scored.scores, scored.truth, design.weights)
    n_negative, n_positive = pieces.sum(axis=1) if design.are_counts else np.bincount(scored.truth)
    return RocBand(
        fpr=_GRID.copy(),
        tpr=tpr,
        lower=np.minimum(lower, tpr),
        upper=np.maximum(upper, tpr),
        auc=Interval.around(auc, area_bounds(areas, shares, left_out, prob, rng), prob),
        positive=scored.positive,
        n_positive=round(n_positive),
        n_negative=round(n_negative),
        simultaneous=simultaneous,
        source=scores.source,
    )


def _worth(scored: OneClass, pieces: Floats) -> Floats | float:
    """What a unit of weight counts for, in each class."""
    design = scored.design
    if design.is_simple:
        return design.worth
    terms = class_placements(scored.scores, scored.truth, design.weights)
    return (design.class_sizes(terms, scored.truth) / pieces.sum(axis=1))[:, None]


def staircase(scored: OneClass) -> Floats:
    """(2, pieces): the negative and positive rows in each straight piece of the curve.

    Tied scores make one sloping piece. A piece's bootstrap weight is one gamma draw however many
    rows it holds, and pieces too short to see are joined, so cost does not grow with the rows.
    """
    order = np.argsort(scored.scores)[::-1]
    scores = scored.scores[order]
    truth = scored.truth[order]
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    totals = np.cumsum(np.array([~truth, truth]) * scored.design.weights[order], axis=1)[:, ends]
    has_negatives, has_positives = np.diff(totals, prepend=0) > 0
    sloping = has_negatives & has_positives
    turns = sloping[:-1] | sloping[1:] | (has_positives[:-1] != has_positives[1:])
    totals = totals[:, np.append(turns, True)]
    if totals.shape[1] > _MOST_VERTICES:
        stretches = ((totals / totals[:, -1:]).mean(axis=0) * _MOST_VERTICES / 2).astype(int)
        crossing = np.diff(stretches) > 0
        totals = totals[:, np.append(crossing, True) | np.append(True, crossing)]
    return np.diff(totals, prepend=0)


def bootstrap(
    pieces: Floats, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Draw curves (grid, draws) with Dirichlet weights within each class.

    Also returns their areas without prior rows, and the share that one prior row in each class
    would have in each area.
    """
    curves = np.empty((draws, len(_GRID)))
    (areas, shares) = np.empty((2, draws))
    shapes = np.pad(pieces, [(0, 0), (1, 1)], constant_values=PRIOR_ROWS)[:, None]
    for block in blocks(draws, CACHE_VALUES // shapes.size):
        weights = rng.standard_gamma(shapes, (2, block.stop - block.start, shapes.shape[-1]))
        curves[block] = [np.interp(_GRID, *xy) for xy in _corners(weights).swapaxes(0, 1)]
        fpr, tpr = _corners(weights[..., 1:-1])
        areas[block] = np.trapezoid(tpr, fpr)
        shares[block] = 1 - (1 - weights[..., 0] / weights[..., :-1].sum(axis=-1)).prod(axis=0)
    return curves.T, areas, shares


def area_bounds(
    areas: Floats, shares: Floats, left_out: bool, prob: float, rng: np.random.Generator
) -> tuple[float, float]:
    """An area averages over all ranks, so its prior rows need only a random one.

    Left-out scores run low, since each comes from a fit that leans away from its row. So their
    upper bound ranks the prior rows best, and admits chance.
    """
    lower, upper = quantiles(areas + shares * (rng.uniform(size=len(areas)) - areas), tails(prob))
    if left_out:
        upper = max(np.quantile(areas + shares * (1 - areas), tails(prob)[1]), 0.5)
    return lower, upper


def _corners(weights: Floats) -> Floats:
    totals = np.cumulative_sum(weights, axis=-1, include_initial=True)
    return totals / totals[..., -1:]


def _envelope(curves: Floats, prob: float) -> tuple[Floats, Floats]:
    """The narrowest band of equal pointwise level that holds ``prob`` of the curves whole."""
    ordered = np.sort(curves, axis=1)
    draws = curves.shape[1]
    depth = np.full(draws, draws)
    for values, sorted_values in zip(curves, ordered, strict=True):
        below = sorted_values.searchsorted(values, side="right") - 1
        above = draws - 1 - sorted_values.searchsorted(values, side="left")
        depth = np.minimum(depth, np.minimum(below, above))
    rank = int(np.quantile(depth, 1 - prob, method="lower"))
    return ordered[:, rank], ordered[:, -1 - rank]
