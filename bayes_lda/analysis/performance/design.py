"""How many independent rows some weighted, grouped or left-out rows are worth (eq. 27)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from bayes_lda.support.arrays import Floats, Indices, Mask
from bayes_lda.support.intervals import Interval, tails

PRIOR_ROWS = 0.5
"""The weight of a prior row at each end of a share, or of a class's ranking. It gives Jeffreys'
interval, which never has zero width."""


@dataclass(frozen=True, eq=False)
class Share:
    """Observed shares, and the independent rows behind each. With no rows, a share is NaN."""

    value: Any
    size: Any

    def __getitem__(self, position: int) -> "Share":
        return Share(self.value[position], self.size[position])

    def interval(self, prob: float, labels: tuple[pd.Index, ...] = ()) -> Interval:
        """Jeffreys', which reaches 0 or 1 when the share does."""
        bounds = [betaincinv(*self._shapes, level) for level in tails(prob)]
        return Interval.around(self.value, bounds, prob, labels=labels)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.beta(*self._shapes, count)

    @property
    def _shapes(self) -> tuple[Any, Any]:
        return self.size * self.value + PRIOR_ROWS, self.size * (1 - self.value) + PRIOR_ROWS


@dataclass(frozen=True, eq=False)
class Design:
    """How rows were sampled.

    Attributes
    ----------
    weights : (rows,)
        All above zero.
    are_counts : bool
        Whether they count rows, or are sampling weights.
    groups : (rows,) or None
    worth : float
        What one independent row counts for.
    """

    weights: Floats
    are_counts: bool
    groups: Indices | None
    worth: float

    def __getitem__(self, rows: Mask) -> "Design":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, weights=self.weights[rows], groups=groups)

    @property
    def is_simple(self) -> bool:
        """Whether the rows are worth the same for any statistic."""
        return self.are_counts and self.groups is None

    def sizes(self, values: Floats, strata: Indices, n_strata: int, spread: Any = None) -> Floats:
        """For each stratum, the independent rows whose mean would vary as that of ``values`` does.

        A few groups cannot show how alike their rows are, so a prior group is added whose rows all
        agree. ``spread`` is its weight times its squared deviation; by default that for a share.
        """

        def summed(terms: Floats | None, within: Indices = strata) -> Floats:
            return np.bincount(within, terms, n_strata)

        weights = self.weights
        totals = summed(weights)
        if self.is_simple or not len(weights):
            return self.worth * totals
        with np.errstate(invalid="ignore", divide="ignore"):
            means = summed(weights * values) / totals
            deviations = values - means[strata]
            if spread is None:
                spread = PRIOR_ROWS * (means**2 + (1 - means) ** 2) / 2

            groups = np.arange(len(weights)) if self.groups is None else self.groups
            keys, cells = np.unique(groups * n_strata + strata, return_inverse=True)
            cell_strata = keys % n_strata
            n_groups = summed(None, cell_strata)
            between = summed(np.bincount(cells, weights * deviations) ** 2, cell_strata)
            group_mass = summed(np.bincount(cells, weights) ** 2, cell_strata)
            clustered = between * n_groups / (n_groups - 1) + spread * group_mass / n_groups

            n_rows = totals if self.are_counts else summed(None)
            row_mass = totals if self.are_counts else summed(weights**2)
            variances = summed(weights * deviations**2) / totals * n_rows / (n_rows - 1)
            independent = row_mass * (variances + spread / n_groups)
            sizes = totals**2 / row_mass / np.fmax(clustered / independent, 1)
        return self.worth * np.where(n_groups > 1, sizes, n_groups)

    def shares(self, hits: Mask, strata: Indices, n_strata: int) -> Share:
        found, missed = (np.bincount(strata, self.weights * own, n_strata) for own in (hits, ~hits))
        with np.errstate(invalid="ignore"):
            return Share(found / (found + missed), self.sizes(1.0 * hits, strata, n_strata))

    def share(self, hits: Mask) -> Share:
        return self.shares(hits, np.zeros(len(hits), dtype=np.intp), 1)[0]

    def class_sizes(self, terms: Floats, truth: Mask, spread: Any = None) -> Floats:
        """The negative and positive rows behind a sum of both classes' mean ``terms``.

        A group with rows in both classes can move the two means together, and then counts for less.
        """
        sides = truth.astype(np.intp)
        sizes = self.sizes(terms, sides, 2, spread)
        if self.groups is None:
            return sizes
        shares = self.weights / np.bincount(sides, self.weights)[sides]
        pulls = shares * (terms - np.bincount(sides, shares * terms)[sides])
        by_class = np.array([np.bincount(self.groups, pulls * own) for own in (~truth, truth)])
        together = np.square(by_class.sum(axis=0)).sum()
        return sizes / max(together / (np.square(by_class).sum() or 1), 1)
