"""A posterior with a covariance for each class, Student tails, or both (eq. 21, 22)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import MATRIX, Draws, Variables
from bayes_lda.draws.distances import Distances, Metric
from bayes_lda.draws.scorer import FunctionScorer, Scorer
from bayes_lda.support.arrays import Floats, Indices, symmetric_inverse
from bayes_lda.support.covariance import FactoredCovariance


@dataclass(frozen=True, eq=False)
class CurvedDraws(Draws):
    """Draws whose log-odds are not linear in the features.

    Attributes
    ----------
    Sigma : (draws, classes or 1, features, features)
        With Student tails these are scale matrices, a little smaller than the covariances.
    Sigma_shared : (draws, features, features), or None
        What the classes' own matrices are pooled towards.
    degrees : (draws,), or None for normal classes
    """

    kind = "curved, sampled"

    Sigma: Floats
    Sigma_shared: Floats | None
    degrees: Floats | None

    @property
    def shares_covariance(self) -> bool:
        return self.Sigma.shape[1] == 1

    @property
    def typical_degrees(self) -> float | None:
        return None if self.degrees is None else float(np.median(self.degrees))

    @cached_property
    def class_covariances(self) -> list[FactoredCovariance]:
        inflation = (
            np.ones(len(self)) if self.degrees is None else self.degrees / (self.degrees - 2)
        )
        matrices = np.tensordot(inflation / len(self), self.Sigma, 1)
        roots = np.linalg.cholesky(matrices, upper=True) / self.units.scale
        return [FactoredCovariance(root) for root in roots] * (self.n_classes // len(roots))

    @cached_property
    def covariance(self) -> FactoredCovariance:
        """The classes' average. It does not weigh them, so new proportions leave it as it is."""
        return FactoredCovariance.mean(self.class_covariances)

    @property
    def with_density(self) -> Self:
        return self

    def metric(self, seen: Seen) -> Metric:
        return self._distances.marginal(seen)

    def log_density(self, seen: Seen) -> Callable[[Floats], Floats]:
        return self.metric(seen).log_density(self.pi, self.degrees)

    def marginal(self, seen: Seen) -> Scorer:
        return FunctionScorer(self.log_density(seen), len(self), self.n_classes)

    def along(self, origin: Floats, steps: Floats, units: Units) -> Scorer:
        # Distances are quadratic along a line or plane, so a few points settle them everywhere.
        metric = self.metric(Seen.everything(len(origin)))
        pairs = np.triu_indices(len(steps) + 1)

        def monomials(points: Floats) -> Floats:
            padded = np.column_stack([np.ones(len(points)), points])
            return padded[:, pairs[0]] * padded[:, pairs[1]]

        nodes = np.eye(len(steps) + 1)[np.array(pairs), 1:].sum(axis=0)
        rows = self.units.as_rows(origin + units.restore(nodes) @ steps)
        coef = np.tensordot(np.linalg.inv(monomials(nodes)), metric.squares(rows), 1)
        flat = metric._replace(
            squares=lambda X: np.tensordot(monomials(units.standardise(X)), coef, 1)
        )
        return FunctionScorer(flat.log_density(self.pi, self.degrees), len(self), self.n_classes)

    def residuals(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((len(codes), len(self.units.kept)))
        if self.degrees is not None:
            degrees = self.degrees[draw]
            rows /= np.sqrt(rng.chisquare(degrees, (len(rows), 1)) / degrees)
        roots = np.linalg.cholesky(self.Sigma[draw], upper=True) / self.units.scale
        if self.shares_covariance:
            return rows @ roots[0]
        for k in np.unique(codes):
            rows[codes == k] = rows[codes == k] @ roots[k]
        return rows

    def variables(self) -> Variables:
        by_class = () if self.shares_covariance else ("class",)
        Sigma = self.Sigma[:, 0] if self.shares_covariance else self.Sigma
        variables = super().variables() | {
            "sigma": ((*by_class, "feature"), np.sqrt(Sigma.diagonal(axis1=-2, axis2=-1))),
            "Sigma": ((*by_class, *MATRIX), Sigma),
        }
        if self.Sigma_shared is not None:
            variables["Sigma_shared"] = MATRIX, self.Sigma_shared
        if self.degrees is not None:
            variables["degrees_of_freedom"] = (), self.degrees
        return variables

    def constants(self) -> Variables:
        # These say which variables are ours, since the user's own model may add any others.
        return {
            "is_student": ((), np.array(int(self.degrees is not None))),
            "is_pooled": ((), np.array(int(self.Sigma_shared is not None))),
        }

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        Sigma = arrays["Sigma"]
        return cls(
            units,
            arrays["pi"],
            arrays["mu"],
            Sigma if Sigma.ndim == 4 else Sigma[:, None],
            arrays["Sigma_shared"] if arrays["is_pooled"] else None,
            arrays["degrees_of_freedom"] if arrays["is_student"] else None,
        )

    @cached_property
    def _distances(self) -> Distances:
        matrices = self.Sigma / np.outer(self.units.scale, self.units.scale)
        return Distances(self.units, self.means, symmetric_inverse(matrices))
