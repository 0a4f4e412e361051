"""The conjugate posterior's scores, drawn in twice as many dimensions as classes (eq. 33).

Once whitened, the posterior looks the same in every direction that neither the class means nor the
row points in. So no draw has a value for each feature, which suits rules that score few rows.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.conjugate import InverseWishartLaw
from bayes_lda.draws.scorer import FunctionScorer, Scorer
from bayes_lda.support.arrays import Floats
from bayes_lda.support.randomness import wishart_root

# Each draw serves reflected in the means' span, across it, and both. That cancels the terms of the
# Monte Carlo error that are odd in either.
REFLECTIONS = list(product([1, -1], repeat=2))
_MOST_VALUES, _FEWEST_DRAWS = 2**24, 64  # of the draws' matrices, unless that leaves fewer draws


@dataclass(frozen=True, eq=False)
class SpannedRule:
    """Scores under ``law``, with one draw of it for each draw (draws, classes) of ``pi``."""

    units: Units
    law: InverseWishartLaw
    pi: Floats

    @classmethod
    def of(cls, units: Units, law: InverseWishartLaw, pi: Floats) -> Self:
        """With fewer draws where there are too many classes to hold them all."""
        n_classes, p = law.location.shape
        side = np.clip(p + 1, n_classes, 2 * n_classes)
        return cls(units, law, pi[: max(_MOST_VALUES // side**2, _FEWEST_DRAWS)])

    def marginal(self, seen: Seen) -> Scorer:
        n_draws, n_classes = self.pi.shape
        return FunctionScorer(partial(self._scores, seen), len(REFLECTIONS) * n_draws, n_classes)

    def _scores(self, seen: Seen, X: Floats) -> Floats:
        centres, within, across = self._coordinates(seen, X)
        offsets, root = self._draw(within.shape[1], seen.size)
        log_pi = np.log(self.pi)
        typical = log_pi.mean(axis=0)

        # Times the precision's root, a score is a plain inner product.
        on_span = root[..., : within.shape[1]].mT
        centres, offsets = centres @ on_span, offsets @ root.mT
        by_reflection = []
        for side, face in REFLECTIONS:
            means = centres + side * offsets
            rows = np.column_stack([within, face * across])
            coef = means @ root[..., : rows.shape[1]]
            constants = typical + face * (log_pi - typical) - np.vecdot(means, means) / 2
            by_reflection.append(np.tensordot(rows, coef.T, 1) + constants.T)
        return np.concatenate(by_reflection, axis=2)

    def _coordinates(self, seen: Seen, X: Floats) -> tuple[Floats, Floats, Floats]:
        """The means' centres and the rows on the span of the former, and the rows' way from it."""
        location = self.law.location
        points = np.vstack([location, self.units.standardise(X)]) - location[0]
        centres, rows = np.split(self._whitened(seen, points), [len(location)])
        basis, triangle = np.linalg.qr(centres[1:].T)
        # These signs keep the order of the columns out of the result.
        basis = (basis * np.where(triangle.diagonal() < 0, -1, 1))[:, : seen.size]
        within = rows @ basis
        return centres @ basis, within, np.linalg.norm(rows - within @ basis.T, axis=1)

    def _whitened(self, seen: Seen, points: Floats) -> Floats:
        scale, missing = self.law.scale, np.flatnonzero(~seen.observed)
        if len(seen.combinations) or len(missing) > seen.size:
            return seen.block(scale).power(seen.take(points), -0.5)
        if len(missing):
            # At its conditional mean, a missing cell adds nothing to any inner product.
            points[:, missing] = 0
            pulls = scale.power(points, -1)[:, missing]
            points[:, missing] = -scale.solve_block(missing, pulls.T).T
        return scale.power(points, -0.5)

    def _draw(self, span: int, size: int) -> tuple[Floats, Floats]:
        """The means' offsets from their centres, and roots R of the precisions ``R.T @ R``.

        Their axes are the span's, then the row's way from it, then some that stand for the rest.
        """
        law, (n_draws, n_classes) = self.law, self.pi.shape
        rng = np.random.default_rng(law.seed)
        root = wishart_root(rng, law.spare_dof, n_classes, (n_draws,))
        near = rng.standard_normal((n_draws, span + 1, n_classes))
        near[:, size:] = 0  # there is no way from a span that fills the space
        far = wishart_root(rng, max(size - span - 1, 0), n_classes, (n_draws,))
        scatter_rows = np.linalg.solve(root, np.hstack([near, far]).mT)

        # Given the means, the precision is Wishart with the inverse of these scales.
        wishart = wishart_root(rng, law.spare_dof + size, scatter_rows.shape[2], (n_draws,))
        scales = np.eye(wishart.shape[2]) + scatter_rows.mT @ scatter_rows
        precision_root = wishart @ np.linalg.inv(np.linalg.cholesky(scales))
        return np.linalg.inv(law.mixing) @ scatter_rows, precision_root
