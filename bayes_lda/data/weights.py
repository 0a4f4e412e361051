"""Row weights. Whole numbers count rows, and any others are sampling weights."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import listing


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    invalid = ~np.isfinite(weights) | (weights < 0)
    if invalid.any():
        raise ValueError(
            "sample_weight is negative, missing or infinite at row positions "
            f"{listing(np.flatnonzero(invalid))}."
        )
    return weights


@dataclass(frozen=True)
class WeightSums:
    """What decides the weights' meaning. It adds up over batches.

    Attributes
    ----------
    rows : int
        How many have a weight above zero.
    total, squares : float
    whole : bool
        Whether every weight is a whole number.
    """

    rows: int
    total: float
    squares: float
    whole: bool

    @classmethod
    def of(cls, weights: Floats | None, n_rows: int) -> Self:
        if weights is None:
            return cls(n_rows, n_rows, n_rows, True)
        whole = bool((np.abs(weights - np.rint(weights)) <= 1e-12 * weights).all())
        return cls(int(np.count_nonzero(weights)), weights.sum(), float(weights @ weights), whole)

    def __add__(self, other: "WeightSums") -> "WeightSums":
        rows = self.rows + other.rows
        total = self.total + other.total
        return WeightSums(rows, total, self.squares + other.squares, self.whole and other.whole)

    def factor(self, n_classes: int) -> float:
        """What turns the weights into rows: for sampling weights, Kish's effective size in all.

        That size is kept to two rows a class, so that one dominant weight leaves a covariance.
        """
        if self.whole:
            return 1.0
        effective = max(self.total**2 / self.squares, min(2 * n_classes, self.rows))
        return effective / self.total
