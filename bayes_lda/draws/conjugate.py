"""The conjugate posterior, which draws coefficients but never a whole matrix (eq. 12)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.units import Units
from bayes_lda.draws.base import Variables
from bayes_lda.draws.covariance import FactoredCovariance
from bayes_lda.draws.linear import LinearDraws, score_vectors
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Mask, blocks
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
        return score_vectors(coef)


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
        scale, divisor = self.law.scale, self.law.dof - self.mu.shape[2] - 1
        return FactoredCovariance(scale.root / np.sqrt(divisor), scale.ridge / divisor)

    def marginal_coef(self, observed: Mask) -> Floats:
        return self.law.draw_coef(self.means, observed)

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
        dof, seed = float(arrays["dof"]), int(arrays["seed"])
        law = InverseWishartLaw(scale, dof, arrays["location"], arrays["mixing"], seed)
        return cls(units, arrays["pi"], arrays["mu"], arrays["coef"], law)
