"""The standard units in which every fit works."""

from dataclasses import dataclass

import numpy as np

from bayes_lda.support.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Units:
    """The map ``(x[kept] - centre) / scale`` from ``n_columns`` columns to standard units.

    The centre is the grand mean, and the scale the pooled within-class sd.
    """

    n_columns: int
    kept: Indices
    centre: Floats
    scale: Floats

    def standardise(self, X: Floats) -> Floats:
        return self.to_standard(X[:, self.kept])

    def to_standard(self, points: Floats) -> Floats:
        """Turn points of the kept columns (last axis) into standard units."""
        return (points - self.centre) / self.scale

    def restore(self, points: Floats) -> Floats:
        """Turn points in standard units (last axis) into the user's units."""
        return self.centre + self.scale * points

    def as_rows(self, points: Floats) -> Floats:
        """The inverse of ``standardise``, with a zero in each ignored column."""
        return self.pad(self.restore(points))

    def pad(self, values: Floats) -> Floats:
        """Give the last axis a zero for each ignored column."""
        padded = np.zeros((*values.shape[:-1], self.n_columns))
        padded[..., self.kept] = values
        return padded
