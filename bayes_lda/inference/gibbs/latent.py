"""From each class's rows to its weighted moments, with weights and missing cells drawn afresh."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_lda.data.rows import ScaledRows
from bayes_lda.inference.gibbs.missing import Fillable, draw_residuals
from bayes_lda.model.parts import CovariancePrior
from bayes_lda.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """Complete, weighted data on the covariance prior's axes.

    Attributes
    ----------
    counts : (classes,)
    weights : (walkers, classes)
    means : (walkers, classes, features)
    scatters : (walkers, classes, features, features)
        About those means.
    """

    counts: Floats
    weights: Floats
    means: Floats
    scatters: Floats

    @classmethod
    def of(cls, counts: Floats, means: Floats, rows: list[tuple[Floats, Floats]]) -> Self:
        """From each class's design (walkers, rows), and its scaled residuals about ``means``."""
        weights = np.stack([np.vecdot(design, design) for design, _ in rows], axis=1)
        totals = np.stack([np.vecmat(design, residuals) for design, residuals in rows], axis=1)
        scatters = np.stack([residuals.mT @ residuals for _, residuals in rows], axis=1)
        steps = totals / weights[..., None]
        return cls(counts, weights, means + steps, scatters - steps[..., None] * totals[:, :, None])

    def scatters_about(self, means: Floats) -> Floats:
        misses = np.sqrt(self.weights)[..., None] * (self.means - means)
        return self.scatters + misses[..., None] * misses[:, :, None]


class ClassRows:
    """One class's rows: the complete ones, then the others, then the latter's blank rows.

    Methods take that class's ``mean`` (walkers, features) and its precision's ``root``. Arrays of
    rows keep each feature's values together in memory, so that NumPy's inner loops are long.
    """

    def __init__(self, rows: ScaledRows, prior: CovariancePrior) -> None:
        lacking = rows.missing.any(axis=1)
        whole, gaps = rows[~lacking], rows[lacking]
        self.prior = prior
        self.whole_design = whole.design
        self.whole_values = (prior.inverse_axes @ whole.values.T).T
        self.fillable = Fillable.of(gaps) if len(gaps) else None
        self.design = np.append(whole.design, self.fillable.rows.design if self.fillable else [])
        self.counts = np.append(whole.counts, gaps.counts)
        self.sizes = np.append((~whole.missing).sum(axis=1), (~gaps.missing).sum(axis=1))

    def expected(self, mean: Floats, root: Floats) -> Floats:
        """Scaled residuals (walkers, rows, features), with missing cells at their expectation."""
        residuals = (self.whole_values.T - mean[..., None] * self.whole_design.T).mT
        if self.fillable is None:
            return residuals
        mean, root = self._on_features(mean, root)
        filled = self.fillable.rows.residuals(mean, root.mT @ root)
        return np.concatenate([residuals.mT, self.prior.inverse_axes @ filled.mT], axis=2).mT

    def squares(self, expected: Floats, root: Floats) -> Floats:
        """(walkers, rows): the squared distance of each unreduced row's observed cells."""
        white = root.mT @ expected[:, : len(self.counts)].mT
        return np.einsum("wfr,wfr->wr", white, white) / self.counts

    def drawn(
        self,
        rng: np.random.Generator,
        expected: Floats,
        weights: Floats | None,
        mean: Floats,
        root: Floats,
    ) -> tuple[Floats, Floats]:
        """The design and residuals under the rows' ``weights``, with missing cells drawn."""
        gains = np.ones(expected.shape[:2])
        if weights is not None:
            gains[:, : len(self.counts)] = np.sqrt(weights / self.counts)
        residuals = gains[..., None] * expected
        if self.fillable is not None:
            gaps = slice(len(self.whole_values), None)
            filled = draw_residuals(rng, self.fillable, *self._on_features(mean, root))
            # A scaled row's noise is the same whatever its weight.
            residuals[:, gaps] += filled @ self.prior.inverse_axes.T - expected[:, gaps]
        return gains * self.design, residuals

    def _on_features(self, mean: Floats, root: Floats) -> tuple[Floats, Floats]:
        """Cells are missing from the features, so they are drawn there."""
        return (mean @ self.prior.axes.T)[:, None], root.mT @ self.prior.inverse_axes
