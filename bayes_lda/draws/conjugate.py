"""The conjugate posterior, which draws coefficients but never a whole matrix (eq. 12)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Variables
from bayes_lda.draws.linear import LinearDraws, n_scores, score_vectors
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.randomness import wishart_root


@dataclass(frozen=True, eq=False)
class InverseWishartLaw:
    """The law of the covariance given the class means ``mu``, in standard units.

    It is inverse Wishart with ``dof + classes`` degrees of freedom and scale ``scale + E.T @ E``,
    where ``E = mixing @ (mu - location)``.
    """

    scale: FactoredCovariance
    dof: float
    location: Floats
    mixing: Floats
    seed: int

    def draw_coef(self, means: Floats, seen: Seen) -> Floats:
        """For each draw of the means, draw the seen part's precision times their score vectors."""
        rng = np.random.default_rng(self.seed)
        scale = seen.block(self.scale)
        n_draws, n_classes, _ = means.shape
        dof = self.spare_dof + seen.size
        coef = np.empty((n_draws, n_scores(n_classes), seen.size))
        location = scale.power(seen.take(self.location), -0.5)
        for block in blocks(n_draws, 8 * CACHE_VALUES // means[0].size):
            white = scale.power(seen.take(means[block]), -0.5)
            offsets = self.mixing @ (white - location)
            # (I + E'E)^-1/2 = I + E' shrink E, so it too needs no features x features matrix.
            values, directions = np.linalg.eigh(offsets @ offsets.mT)
            roots = np.sqrt(1 + np.maximum(values, 0))[:, None]
            shrunk = -(directions / (roots * (1 + roots))) @ directions.mT @ offsets
            vectors = score_vectors(white)
            product = _times_wishart(rng, vectors + vectors @ offsets.mT @ shrunk, dof)
            coef[block] = scale.power(product + product @ offsets.mT @ shrunk, -0.5)
        return seen.put(coef)

    @property
    def spare_dof(self) -> float:
        """By how much the degrees of freedom exceed the size, for the matrix or any block of it."""
        return self.dof + self.location.shape[0] - self.location.shape[1]

    def draw_residuals(self, means: Floats, n_rows: int, rng: np.random.Generator) -> Floats:
        """Normal rows under one draw of the covariance, which are jointly a matrix Student t.

        That law is the same for its transpose, so the Wishart draw is of the shorter side.
        """
        from scipy.linalg import solve_triangular

        n_classes, p = means.shape
        short, long = sorted([n_rows, p + n_classes])
        root = wishart_root(rng, self.spare_dof + short, short, ())
        white = solve_triangular(root, rng.standard_normal((short, long)))
        white = white if n_rows == short else white.T
        offsets = self.mixing @ (means - self.location)
        return self.scale.power(white[:, :p], 0.5) + white[:, p:] @ offsets

    def draw_roots(self, means: Floats, columns: Indices, rng: np.random.Generator) -> Floats:
        """For each draw of the means, a root of one block of a draw of the covariance."""
        block = FactoredCovariance(self.scale.root[:, columns], self.scale.ridge)
        half = block.power(np.eye(len(columns)), 0.5)
        offsets = self.mixing @ (means - self.location)[..., columns]
        stacked = np.concatenate([np.broadcast_to(half, (len(means), *half.shape)), offsets], 1)
        size = stacked.shape[1]
        root = wishart_root(rng, self.spare_dof + size, size, (len(means),))
        return np.linalg.solve(root.mT, stacked)


def _times_wishart(rng: np.random.Generator, rows: Floats, dof: float) -> Floats:
    """Draw ``rows @ W`` for W ~ Wishart(dof, I), from W's block on the span of the rows."""
    basis, coordinates = np.linalg.qr(rows.mT)
    root = wishart_root(rng, dof, basis.shape[-1], (len(rows),))
    across = rng.standard_normal(basis.mT.shape)
    return coordinates.mT @ root.mT @ ((root - across @ basis) @ basis.mT + across)


@dataclass(frozen=True, eq=False)
class ConjugateDraws(LinearDraws):
    """Exact draws, with the law from which further coefficients can be drawn."""

    kind = "normal, conjugate"

    law: InverseWishartLaw

    @cached_property
    def covariance(self) -> FactoredCovariance:
        scale = self.law.scale
        divisor = self.law.dof - self.mu.shape[2] - 1
        return FactoredCovariance(scale.root / np.sqrt(divisor), scale.ridge / divisor)

    def marginal_coef(self, seen: Seen) -> Floats:
        return self.law.draw_coef(self.means, seen)

    @property
    def mean_precision(self) -> Floats:
        law = self.law
        offsets = law.scale.power(law.mixing @ (self.means - law.location), -0.5)
        solved = np.linalg.solve(np.eye(self.n_classes) + offsets @ offsets.mT, offsets)
        removed = np.tensordot(offsets, solved, ([0, 1], [0, 1])) / len(self)
        one_sided = law.scale.power(np.eye(len(removed)) - removed, -0.5)
        return (law.dof + self.n_classes) * law.scale.power(one_sided.T, -0.5)

    def residuals(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        means = self.units.to_standard(self.mu[draw])
        return self.law.draw_residuals(means, len(codes), rng)

    def covariance_roots(
        self, draws: Indices, columns: Indices, rng: np.random.Generator
    ) -> Floats:
        means = self.units.to_standard(self.mu[draws])
        return self.law.draw_roots(means, columns, rng)

    def constants(self) -> Variables:
        return {
            "scale_root": (("root_row", "feature"), self.law.scale.root),
            "strength": ((), np.array(self.law.scale.ridge)),
            "dof": ((), np.array(self.law.dof)),
            "location": (("class", "feature"), self.law.location),
            "mixing": (("contrast", "class"), self.law.mixing),
            "seed": ((), np.array(self.law.seed)),
        }

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        scale = FactoredCovariance(arrays["scale_root"], float(arrays["strength"]))
        dof = float(arrays["dof"])
        seed = int(arrays["seed"])
        law = InverseWishartLaw(scale, dof, arrays["location"], arrays["mixing"], seed)
        return cls(units, arrays["pi"], arrays["mu"], arrays["coef"], law)
