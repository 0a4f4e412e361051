"""One covariance matrix, held as a root so that it serves thousands of features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lda.support.arrays import Floats, Indices

_NEGLIGIBLE_SD = 1e-7


@dataclass(frozen=True, eq=False)
class FactoredCovariance:
    """The matrix ``root.T @ root + ridge * I`` in standard units, used without being formed."""

    root: Floats
    ridge: float = 0.0

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The variances and axes (rank, features) of ``root.T @ root``."""
        _, sds, axes = np.linalg.svd(self.root, full_matrices=False)
        varying = sds > (0 if self.ridge else _NEGLIGIBLE_SD)
        return sds[varying] ** 2, axes[varying]

    @property
    def variances(self) -> Floats:
        return np.square(self.root).sum(axis=0) + self.ridge

    def power(self, rows: Floats, exponent: float) -> Floats:
        """Multiply ``rows`` by a power of the matrix, or of its pseudo-inverse if singular."""
        axes = self.spectrum[1]
        (gains, rest) = self._gains(exponent)
        flat = rows.reshape(int(np.prod(rows.shape[:-1])), rows.shape[-1])
        return ((flat @ axes.T * gains) @ axes + rest * flat).reshape(rows.shape)

    def solve_block(self, columns: Indices, vector: Floats) -> Floats:
        """Solve against the inverse matrix's block on ``columns``, by its smaller side."""
        axes = self.spectrum[1][:, columns]
        (gains, rest) = self._gains(-1)
        scaled = axes.T * gains
        if len(columns) <= len(axes):
            return np.linalg.solve(scaled @ axes + rest * np.eye(len(columns)), vector)
        inner = np.linalg.solve(axes @ scaled + rest * np.eye(len(axes)), axes @ vector)
        return (vector - scaled @ inner) / rest

    def _gains(self, exponent: float) -> tuple[Floats, float]:
        """The power is ``axes.T @ diag(gains) @ axes + rest * I``."""
        variances, axes = self.spectrum
        rest = self.ridge**exponent if self.ridge and len(axes) < axes.shape[1] else 0.0
        return (variances + self.ridge) ** exponent - rest, rest
