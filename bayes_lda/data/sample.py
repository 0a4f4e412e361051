"""The training rows, or a bounded sample of them, which show what moments cannot: their shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_lda.support.arrays import Floats, Indices

_ROWS = 4096  # shared evenly between the classes
_FEWEST_OF_A_CLASS = 32

MAX_KEPT_ROWS = 100_000
MAX_KEPT_CELLS = 2_000_000


def check_kept_rows(n_rows: int, n_features: int) -> None:
    if n_rows > MAX_KEPT_ROWS or n_rows * n_features > MAX_KEPT_CELLS:
        raise ValueError(
            f"Student tails and stacks work on every row, up to {MAX_KEPT_ROWS:,} rows and "
            f"{MAX_KEPT_CELLS:,} cells, and there are {n_rows:,} x {n_features:,}. Fit a random "
            "sample of the rows, or use BayesianLDA or BayesianQDA with normal tails."
        )


@dataclass(frozen=True, eq=False)
class RowSample:
    """Every row of a small class, and a random share of a large one, in the user's units.

    Attributes
    ----------
    values : (rows, features)
    codes : (rows,)
    weights : (rows,)
        Each row's own weight.
    totals : (rows,)
        The weight of all the rows that it stands for.
    earlier : float
        For rows that a saved fit left behind, their weight times the square of its widening.
    keeps_all : bool
        Whether no row is ever dropped.
    """

    values: Floats
    codes: Indices
    weights: Floats
    totals: Floats
    earlier: float = 0.0
    keeps_all: bool = False

    @classmethod
    def none(cls, n_features: int, earlier: float = 0.0) -> Self:
        nothing = np.empty(0)
        return cls(np.empty((0, n_features)), np.empty(0, np.intp), nothing, nothing, earlier)

    @classmethod
    def every(cls, X: Floats, codes: Indices, weights: Floats | None) -> Self:
        weights = np.ones(len(X)) if weights is None else weights
        rows = np.flatnonzero(weights)
        own = weights[rows]
        return cls(X[rows].astype(float), codes[rows].astype(np.intp), own, own, keeps_all=True)

    @classmethod
    def of(cls, X: Floats, codes: Indices, weights: Floats | None, sizes: Floats) -> "RowSample":
        """Sample rows, whose classes have these ``sizes``."""
        # Taking one row of each stride first spares a pass over many rows.
        heaviest = 1.0 if weights is None else weights.max()
        stride = max(int(_thresholds(sizes)[sizes > 0].min() / heaviest), 1)
        rows = np.arange(0, len(X), stride)
        if stride > 1:
            rows += np.random.default_rng(len(X)).integers(stride, size=len(rows))
            rows = rows[rows < len(X)]
        own = np.ones(len(rows)) if weights is None else weights[rows]
        kept, totals = _thin(codes[rows], stride * own, sizes)
        rows = rows[kept]
        return cls(X[rows].astype(float), codes[rows].astype(np.intp), own[kept], totals)

    def bounded(self, sizes: Floats) -> "RowSample":
        """A sample of the usual size, if this one keeps every row."""
        return (
            RowSample.of(self.values, self.codes, self.weights, sizes) if self.keeps_all else self
        )

    def merge(self, other: "RowSample", sizes: Floats) -> "RowSample":
        values, codes, weights, totals = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("values", "codes", "weights", "totals")
        )
        if self.keeps_all and other.keeps_all:
            check_kept_rows(*values.shape)
            return RowSample(values, codes, weights, totals, keeps_all=True)
        kept, totals = _thin(codes, totals, sizes)
        earlier = self.earlier + other.earlier
        return RowSample(values[kept], codes[kept], weights[kept], totals, earlier)

    def in_order(self, columns: Indices, join: bool) -> "RowSample":
        """Sorted by class and these columns. With ``join``, rows equal in them become one.

        What is computed from these does not depend on the order of the rows, nor on whether a row
        came three times or with weight 3.
        """
        keys = np.column_stack([self.codes, np.nan_to_num(self.values[:, columns], nan=np.inf)])
        order = np.lexsort([self.weights, *keys.T[::-1]])
        keys = keys[order]
        is_new = (keys[1:] != keys[:-1]).any(axis=1) | (not join)
        starts = np.flatnonzero(np.append(True, is_new))
        weights = np.add.reduceat(self.weights[order], starts)
        totals = np.add.reduceat(self.totals[order], starts)
        firsts = order[starts]
        values, codes = self.values[firsts], self.codes[firsts]
        return replace(self, values=values, codes=codes, weights=weights, totals=totals)

    def reweighted(self, factor: float) -> "RowSample":
        weights = factor * self.weights
        totals = factor * self.totals
        return replace(self, weights=weights, totals=totals, earlier=factor * self.earlier)


def _thresholds(sizes: Floats) -> Floats:
    """For each class, the weight that one sampled row should stand for."""
    return sizes / max(_ROWS // len(sizes), _FEWEST_OF_A_CLASS)


def _thin(codes: Indices, totals: Floats, sizes: Floats) -> tuple[Indices, Floats]:
    """Keep each light row with a chance that is its share of the threshold, which it then bears."""
    present = np.flatnonzero(totals)
    if len(present) <= _ROWS:
        return present, totals[present]
    thresholds = _thresholds(sizes)[codes]
    # The seed changes as rows are added, so that no row's luck repeats from merge to merge.
    luck = np.random.default_rng(sizes.sum().view(np.uint64)).random(len(codes))
    kept = np.flatnonzero(luck * thresholds < totals)
    return kept, np.maximum(totals, thresholds)[kept]
