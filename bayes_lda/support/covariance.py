"""One covariance matrix, held as a root so that it serves thousands of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.support.arrays import Floats, Indices, triangular_root

_NEGLIGIBLE_SD = 1e-7


@dataclass(frozen=True, eq=False)
class FactoredCovariance:
    """The matrix ``root.T @ root + ridge * I`` in standard units, used without being formed."""

    root: Floats
    ridge: float = 0.0

    @classmethod
    def mean(cls, parts: Sequence["FactoredCovariance"]) -> Self:
        root = triangular_root(*(part.root for part in parts)) / np.sqrt(len(parts))
        return cls(root, float(np.mean([part.ridge for part in parts])))

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The variances and axes (rank, features) of ``root.T @ root``."""
        _, sds, axes = np.linalg.svd(self.root, full_matrices=False)
        varying = sds > (0 if self.ridge else _NEGLIGIBLE_SD)
        return sds[varying] ** 2, axes[varying]

    @property
    def variances(self) -> Floats:
        return np.square(self.root).sum(axis=0) + self.ridge

    @property
    def log_determinant(self) -> float:
        variances, axes = self.spectrum
        unspanned = axes.shape[1] - len(axes)
        rest = unspanned * np.log(self.ridge) if unspanned else 0
        return float(np.log(variances + self.ridge).sum() + rest)

    def dense(self) -> Floats:
        matrix = self.root.T @ self.root
        matrix[np.diag_indices_from(matrix)] += self.ridge
        return matrix

    def power(self, rows: Floats, exponent: float) -> Floats:
        """Multiply ``rows`` by a power of the matrix, or of its pseudo-inverse if singular."""
        axes = self.spectrum[1]
        (gains, rest) = self._gains(exponent)
        flat = rows.reshape(int(np.prod(rows.shape[:-1])), rows.shape[-1])
        return ((flat @ axes.T * gains) @ axes + rest * flat).reshape(rows.shape)

    def squares(self, rows: Floats) -> Floats:
        """Each row's squared Mahalanobis length."""
        variances, axes = self.spectrum
        if len(axes) < axes.shape[1]:
            white = self.power(rows, -0.5)
        else:
            white = rows @ (axes.T / np.sqrt(variances + self.ridge))
        return np.einsum("ij,ij->i", white, white)

    def inverse_block(self, columns: Indices) -> Floats:
        axes = self.spectrum[1][:, columns]
        gains, rest = self._gains(-1)
        return (axes.T * gains) @ axes + rest * np.eye(len(columns))

    def solve_block(self, columns: Indices, vector: Floats) -> Floats:
        """Solve against the inverse matrix's block on ``columns``, by its smaller side."""
        if len(columns) <= len(self.spectrum[1]):
            return np.linalg.solve(self.inverse_block(columns), vector)
        axes = self.spectrum[1][:, columns]
        gains, rest = self._gains(-1)
        scaled = axes.T * gains
        inner = np.linalg.solve(axes @ scaled + rest * np.eye(len(axes)), axes @ vector)
        return (vector - scaled @ inner) / rest

    def _gains(self, exponent: float) -> tuple[Floats, float]:
        """The power is ``axes.T @ diag(gains) @ axes + rest * I``."""
        variances, axes = self.spectrum
        rest = self.ridge**exponent if self.ridge and len(axes) < axes.shape[1] else 0.0
        return (variances + self.ridge) ** exponent - rest, rest
