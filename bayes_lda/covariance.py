"""The three ways a fit holds its covariance, all in standard units.

Each can give the rule's coefficients for any subset of the features, which is how missing
features are marginalised, and each has a point estimate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lda.arrays import (
    CACHE_VALUES,
    STORED_VALUES,
    Floats,
    Mask,
    blocks,
    symmetric_inverse,
    wishart_root,
)
from bayes_lda.data.columns import DEPENDENT


@dataclass(frozen=True, eq=False)
class FactoredCovariance:
    """One matrix, ``root.T @ root + ridge * I``, used without being formed."""

    root: Floats
    ridge: float = 0.0

    @property
    def estimate(self) -> "FactoredCovariance":
        return self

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

    def marginal_coef(self, means: Floats, coef: Floats, observed: Mask) -> Floats:
        return self.select(observed).power(means[..., observed], -1)


def storage_stride(draws: int, n_features: int) -> int:
    """The least step between stored covariance draws that respects the storage bound."""
    return -(-draws // max(STORED_VALUES // n_features**2, 1))


@dataclass(frozen=True, eq=False)
class CovarianceDraws:
    """Posterior draws of the matrix.

    Attributes
    ----------
    sds : (draws, features)
    matrices : (draws / stride, features, features)
    stride : int
        Matrices are kept for every ``stride``-th draw, which bounds their memory.
    """

    sds: Floats
    matrices: Floats
    stride: int

    @classmethod
    def thinned(cls, matrices: Floats) -> "CovarianceDraws":
        stride = storage_stride(*matrices.shape[:2])
        return cls(np.sqrt(matrices.diagonal(axis1=1, axis2=2)), matrices[::stride].copy(), stride)

    @cached_property
    def estimate(self) -> FactoredCovariance:
        return FactoredCovariance(np.linalg.cholesky(self.matrices.mean(axis=0), upper=True))

    @cached_property
    def precisions(self) -> Floats:
        return symmetric_inverse(self.matrices)

    def marginal_precisions(self, observed: Mask) -> tuple[Floats, Floats]:
        """The inverse and log determinant of each matrix's observed block."""
        matrices = self.matrices[:, observed][:, :, observed]
        inverses = self.precisions if observed.all() else np.linalg.inv(matrices)
        return inverses, np.linalg.slogdet(matrices)[1]

    def marginal_coef(self, means: Floats, coef: Floats, observed: Mask) -> Floats:
        """Eq. 8, whose cost is in the few features that are missing."""
        missing = np.flatnonzero(~observed)
        rows = self.precisions[:, missing]
        return (coef - np.linalg.solve(rows[..., missing], coef[..., missing].mT).mT @ rows)[
            ..., observed
        ]


@dataclass(frozen=True, eq=False)
class InverseWishartLaw:
    """The conjugate posterior, which draws coefficients but never a whole matrix (eq. 12).

    Given the class means ``mu``, the covariance is inverse Wishart with ``dof + classes`` degrees
    of freedom and scale ``scale + E.T @ E``, where ``E = mixing @ (mu - location)``.
    """

    scale: FactoredCovariance
    dof: float
    location: Floats
    mixing: Floats
    seed: int

    @cached_property
    def estimate(self) -> FactoredCovariance:
        divisor = self.dof - self.location.shape[1] - 1
        return FactoredCovariance(self.scale.root / np.sqrt(divisor), self.scale.ridge / divisor)

    def marginal_coef(self, means: Floats, coef: Floats, observed: Mask) -> Floats:
        return self.draw_coef(means, observed)

    def draw_coef(self, means: Floats, observed: Mask) -> Floats:
        """For each draw of the means, draw the observed block's inverse times those means."""
        rng = np.random.default_rng(self.seed)
        scale = self.scale if observed.all() else self.scale.select(observed)
        n_draws, n_classes, _ = means.shape
        dof = self.dof + n_classes - np.count_nonzero(~observed)
        coef = np.empty((n_draws, n_classes, np.count_nonzero(observed)))
        location = scale.power(self.location[:, observed], -0.5)
        for block in blocks(n_draws, 8 * CACHE_VALUES // coef[0].size):
            white = scale.power(means[block][..., observed], -0.5)
            offsets = self.mixing @ (white - location)
            # (I + E'E)^-1/2 = I + E' shrink E, so it too needs no features x features matrix.
            values, vectors = np.linalg.eigh(offsets @ offsets.mT)
            roots = np.sqrt(1 + np.maximum(values, 0))[:, None]
            shrunk = -(vectors / (roots * (1 + roots))) @ vectors.mT @ offsets
            product = _times_wishart(rng, white + white @ offsets.mT @ shrunk, dof)
            coef[block] = scale.power(product + product @ offsets.mT @ shrunk, -0.5)
        return coef


def _times_wishart(rng: np.random.Generator, rows: Floats, dof: float) -> Floats:
    """Draw ``rows @ W`` for W ~ Wishart(dof, I), from W's block on the span of the rows."""
    basis, coordinates = np.linalg.qr(rows.mT)
    root = wishart_root(rng, dof, basis.shape[-1], (len(rows),))
    across = rng.standard_normal(basis.mT.shape)
    return coordinates.mT @ root.mT @ ((root - across @ basis) @ basis.mT + across)


type Covariance = FactoredCovariance | CovarianceDraws | InverseWishartLaw
