"""Class moments: all that any fit reads of the data. They merge exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.arrays import Floats, Indices, Labels, triangular_root
from bayes_lda.data.gaps import Gaps
from bayes_lda.printing import listing


@dataclass(frozen=True, eq=False)
class Moments:
    """Counts, means and pooled scatter of the complete rows (eq. 1), beside the incomplete rows.

    Attributes
    ----------
    classes : (classes,)
        Sorted labels.
    counts : (classes,)
    means : (classes, features)
    root : (at most features, features)
        The scatter is ``root.T @ root``. A root keeps the digits that forming the scatter loses,
        and is small when there are more features than rows.
    gaps : Gaps
    rounding : float
        The relative precision of the numbers as they were given.
    """

    classes: Labels
    counts: Floats
    means: Floats
    root: Floats
    gaps: Gaps
    rounding: float = float(np.finfo(float).eps)

    @classmethod
    def of_complete(cls, classes: Labels, rows: Gaps) -> Self:
        """The moments of ``rows``, none of whose cells is missing."""
        counts = np.square(rows.design).sum(axis=0)
        means = rows.design.T @ rows.values / np.where(counts > 0, counts, 1)[:, None]
        root = triangular_root(rows.values - rows.design @ means)
        return cls(classes, counts, means, root, Gaps.none(*means.shape))

    @property
    def n(self) -> float:
        """The number of complete rows."""
        return float(self.counts.sum())

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    @cached_property
    def class_sizes(self) -> Floats:
        """Rows in each class, complete or not."""
        # Rotation leaves rounding error in what should be whole counts.
        return self.counts + np.square(self.gaps.design).sum(axis=0).round(6)

    @property
    def dof(self) -> float:
        """Degrees of freedom in the scatter of the complete rows."""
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

    def as_rows(self) -> Gaps:
        """Everything, complete or not, as rows with the same likelihood."""
        design = np.diag(np.sqrt(self.counts))
        values = np.vstack([design @ self.means, self.root])
        design = np.vstack([design, np.zeros((len(self.root), len(design)))])
        counts = np.full(len(values), self.n / len(values))
        return Gaps.stack([Gaps(design, values, counts), self.gaps])

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (eq. 2)."""
        if not (len(self.classes) and len(other.classes)):
            return self if len(self.classes) else other
        if isinstance(self.classes[0], str) != isinstance(other.classes[0], str):
            raise ValueError(
                f"Labels {listing(other.classes)} are of another type than the earlier "
                f"{listing(self.classes)}."
            )
        classes = np.union1d(self.classes, other.classes)
        a, b = self._among(classes), other._among(classes)
        counts = a.counts + b.counts
        share, step = b.counts / np.where(counts > 0, counts, 1), b.means - a.means
        root = triangular_root(a.root, b.root, np.sqrt(a.counts * share)[:, None] * step)
        gaps = Gaps.stack([a.gaps, b.gaps]).reduced()
        means = a.means + share[:, None] * step
        return Moments(classes, counts, means, root, gaps, max(self.rounding, other.rounding))

    def _among(self, classes: Labels) -> "Moments":
        place = (classes[:, None] == self.classes).astype(float)
        gaps = Gaps(self.gaps.design @ place.T, self.gaps.values, self.gaps.counts)
        return Moments(classes, place @ self.counts, place @ self.means, self.root, gaps)

    def select(self, columns: Indices) -> "Moments":
        """The moments of some columns. Rows that lacked only other columns become complete."""
        if np.array_equal(columns, np.arange(self.n_features)):
            return self
        gaps = Gaps(self.gaps.design, self.gaps.values[:, columns], self.gaps.counts)
        whole = ~gaps.missing.any(axis=1)
        selected = Moments(
            self.classes, self.counts, self.means[:, columns], self.root[:, columns], gaps[~whole]
        )
        if whole.any():
            return selected.merge(Moments.of_complete(self.classes, gaps[whole]))
        return selected

    def rescale(self, centre: Floats, scale: Floats) -> "Moments":
        """The moments of ``(x - centre) / scale``."""
        gaps = self.gaps
        values = (gaps.values - gaps.design.sum(axis=1, keepdims=True) * centre) / scale
        means = (self.means - centre) / scale * (self.counts > 0)[:, None]
        gaps = Gaps(gaps.design, values, gaps.counts)
        return Moments(self.classes, self.counts, means, self.root / scale, gaps)
