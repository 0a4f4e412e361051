"""Class moments, which are all that a normal model needs of complete rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.rows import ScaledRows
from bayes_lda.support.arrays import Floats, triangular_root


@dataclass(frozen=True, eq=False)
class Moments:
    """Counts, means and pooled scatter (eq. 1).

    Attributes
    ----------
    counts : (classes,)
    means : (classes, features)
    root : (at most features, features)
        The scatter is ``root.T @ root``. A root keeps the digits that forming the scatter loses,
        and is small when there are more features than rows.
    """

    counts: Floats
    means: Floats
    root: Floats

    @classmethod
    def of(cls, rows: ScaledRows, whole: bool = False) -> Self:
        """The moments of complete ``rows``, whose counts may be known to be ``whole`` numbers."""
        counts = np.square(rows.design).sum(axis=0)
        means = rows.design.T @ rows.values / np.where(counts > 0, counts, 1)[:, None]
        # Rotation leaves rounding error in the counts, and a trace of classes that are absent.
        counts = counts.round() if whole else counts * (counts > 1e-14 * counts.sum())
        return cls(counts, means, triangular_root(rows.values - rows.design @ means))

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    @property
    def dof(self) -> float:
        """Degrees of freedom in the scatter."""
        return float(self.n - np.count_nonzero(self.counts))

    @cached_property
    def grand_mean(self) -> Floats:
        # Averaging about one class's mean keeps a constant column exactly constant.
        origin = self.means[self.counts.argmax()]
        return origin + self.counts @ (self.means - origin) / self.n

    @property
    def between_root(self) -> Floats:
        """A root of the between-class scatter."""
        return np.sqrt(self.counts)[:, None] * (self.means - self.grand_mean)

    @property
    def total_root(self) -> Floats:
        """A root of the scatter about the grand mean."""
        return np.vstack([self.root, self.between_root])

    def as_rows(self) -> ScaledRows:
        """Rows with the same likelihood."""
        design = np.diag(np.sqrt(self.counts))
        values = np.vstack([design @ self.means, self.root])
        design = np.vstack([design, np.zeros((len(self.root), len(design)))])
        return ScaledRows(design, values, np.full(len(values), self.n / len(values)))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (eq. 2)."""
        counts = self.counts + other.counts
        share = other.counts / np.where(counts > 0, counts, 1)
        step = other.means - self.means
        root = triangular_root(self.root, other.root, np.sqrt(self.counts * share)[:, None] * step)
        return Moments(counts, self.means + share[:, None] * step, root)

    def rescale(self, centre: Floats, scale: Floats) -> "Moments":
        """The moments of ``(x - centre) / scale``."""
        means = (self.means - centre) / scale * (self.counts > 0)[:, None]
        return Moments(self.counts, means, self.root / scale)
