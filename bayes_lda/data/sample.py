"""A bounded sample of the training rows, which shows what moments cannot: their shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_lda.support.arrays import Floats, Indices

_ROWS = 4096  # shared evenly between the classes
_FEWEST_OF_A_CLASS = 32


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
    """

    values: Floats
    codes: Indices
    weights: Floats
    totals: Floats
    earlier: float = 0.0

    @classmethod
    def none(cls, n_features: int, earlier: float = 0.0) -> Self:
        nothing = np.empty(0)
        return cls(np.empty((0, n_features)), np.empty(0, np.intp), nothing, nothing, earlier)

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

    def merge(self, other: "RowSample", sizes: Floats) -> "RowSample":
        values, codes, weights, totals = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("values", "codes", "weights", "totals")
        )
        kept, totals = _thin(codes, totals, sizes)
        earlier = self.earlier + other.earlier
        return RowSample(values[kept], codes[kept], weights[kept], totals, earlier)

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
