"""One covariance matrix, held as a root so that it serves thousands of features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lda.data.redundancy import DEPENDENT
from bayes_lda.support.arrays import (
    Floats,
    Mask,
)


@dataclass(frozen=True, eq=False)
class FactoredCovariance:
    """One matrix, ``root.T @ root + ridge * I``, used without being formed."""

    root: Floats
    ridge: float = 0.0

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The variances and axes (rank, features) of ``root.T @ root``."""
        _, sds, axes = np.linalg.svd(self.root, full_matrices=False)
        varying = sds > DEPENDENT / 2
        return sds[varying] ** 2, axes[varying]

    def power(self, rows: Floats, exponent: float) -> Floats:
        """Multiply ``rows`` by a power of the matrix, or of its pseudo-inverse if singular."""
        variances, axes = self.spectrum
        flat = rows.reshape(int(np.prod(rows.shape[:-1])), rows.shape[-1])
        rest = self.ridge**exponent if self.ridge and len(axes) < flat.shape[1] else 0.0
        gains = (variances + self.ridge) ** exponent - rest
        return ((flat @ axes.T * gains) @ axes + rest * flat).reshape(rows.shape)

    def select(self, observed: Mask) -> "FactoredCovariance":
        return FactoredCovariance(self.root[:, observed], self.ridge)

    @property
    def variances(self) -> Floats:
        return np.square(self.root).sum(axis=0) + self.ridge
