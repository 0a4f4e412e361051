"""A posterior whose covariance was drawn whole, by Gibbs, NUTS or the user."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import MATRIX, Variables
from bayes_lda.draws.distances import Distances, Metric
from bayes_lda.draws.linear import LinearDraws, score_vectors
from bayes_lda.support.arrays import STORED_VALUES, Floats, Indices, solve_many, symmetric_inverse
from bayes_lda.support.covariance import FactoredCovariance


def storage_stride(draws: int, n_features: int) -> int:
    """The least step between stored covariance draws that respects the storage bound."""
    return -(-draws // max(STORED_VALUES // n_features**2, 1))


@dataclass(frozen=True, eq=False)
class SampledDraws(LinearDraws):
    """Draws with their covariance matrices.

    Attributes
    ----------
    sigma : (draws, features)
    Sigma : (draws / stride, features, features)
    stride : int
        Matrices are kept for every ``stride``-th draw, which bounds their memory.
    """

    kind = "normal, sampled"

    sigma: Floats
    Sigma: Floats
    stride: int

    @classmethod
    def of(cls, units: Units, pi: Floats, mu: Floats, Sigma: Floats) -> Self:
        """From draws in the user's units."""
        means = units.to_standard(mu)
        matrices = Sigma / np.outer(units.scale, units.scale)
        coef = np.linalg.solve(matrices, score_vectors(means).mT).mT / units.scale
        sigma = np.sqrt(Sigma.diagonal(axis1=1, axis2=2))
        stride = storage_stride(*sigma.shape)
        # Sums depend on memory order in their last bit, and a loaded fit must match to the bit.
        mu, coef, Sigma = map(np.ascontiguousarray, (mu, coef, Sigma[::stride]))
        return cls(units, pi, mu, coef, sigma, Sigma, stride)

    @property
    def matrices(self) -> Floats:
        """``Sigma`` in standard units."""
        return self.Sigma / np.outer(self.units.scale, self.units.scale)

    @cached_property
    def precisions(self) -> Floats:
        return symmetric_inverse(self.matrices)

    @cached_property
    def covariance(self) -> FactoredCovariance:
        root = np.linalg.cholesky(self.Sigma.mean(axis=0), upper=True)
        return FactoredCovariance(root / self.units.scale)

    @property
    def with_density(self) -> "SampledDraws":
        return self if self.stride == 1 else self._thinned

    @cached_property
    def _thinned(self) -> "SampledDraws":
        names = ("pi", "mu", "coef", "sigma")
        thinned = {name: getattr(self, name)[:: self.stride] for name in names}
        return replace(self, **thinned, stride=1)

    def marginal_coef(self, seen: Seen) -> Floats:
        # This form's cost is in the few features that are missing.
        precisions, coef = self._draws_last
        missing = np.flatnonzero(~seen.observed)
        rows, pull = precisions[missing], coef[missing]
        block = rows[:, missing]
        if len(seen.combinations):
            hidden = seen.hidden()
            rows, pull = (np.tensordot(hidden, part, 1) for part in (rows, pull))
            block = np.einsum("ij,kj...->ki...", hidden, rows[:, missing])
        marginal = coef - np.einsum("mfd,msd->fsd", rows, solve_many(block, pull))
        if len(seen.combinations):
            return seen.put(seen.take(marginal.T))
        marginal[missing] = 0  # exactly
        return marginal.T

    @cached_property
    def _draws_last(self) -> tuple[Floats, Floats]:
        """The precisions and coefficients, laid out so that each step has long runs of draws."""
        coef = self.coef * self.units.scale
        return np.ascontiguousarray(self.precisions.T), np.ascontiguousarray(coef.T)

    @property
    def mean_precision(self) -> Floats:
        return self.precisions.mean(axis=0)

    def residuals(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        root = np.linalg.cholesky(self.Sigma[draw // self.stride], upper=True) / self.units.scale
        return rng.standard_normal((len(codes), len(root))) @ root

    def covariance_roots(
        self, draws: Indices, columns: Indices, rng: np.random.Generator
    ) -> Floats:
        blocks = self.Sigma[np.ix_(draws // self.stride, columns, columns)]
        return np.linalg.cholesky(blocks, upper=True) / self.units.scale[columns]

    def metric(self, seen: Seen) -> Metric:
        return self._distances.marginal(seen)

    def log_density(self, seen: Seen) -> Callable[[Floats], Floats]:
        return self.metric(seen).log_density(self.pi, None)

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.units, self.means, self.precisions[:, None])

    def variables(self) -> Variables:
        whole: Variables = {"Sigma": (MATRIX, self.Sigma)} if self.stride == 1 else {}
        return super().variables() | {"sigma": (("feature",), self.sigma)} | whole

    def constants(self) -> Variables:
        thinned: Variables = {"Sigma": (("sample", *MATRIX), self.Sigma)}
        return {"stride": ((), np.array(self.stride))} | (thinned if self.stride > 1 else {})

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        pi, mu, coef, sigma, Sigma = (arrays[n] for n in ("pi", "mu", "coef", "sigma", "Sigma"))
        return cls(units, pi, mu, coef, sigma, Sigma, int(arrays["stride"]))
