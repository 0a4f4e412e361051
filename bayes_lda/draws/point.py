"""The plug-in estimate: a posterior of one draw."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Variables
from bayes_lda.draws.linear import LinearDraws, LinearScorer, score_vectors
from bayes_lda.draws.scorer import SingleScorer
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance


class SingleRule(SingleScorer, LinearScorer):
    """One linear rule."""

    def probabilities(self, X: Floats) -> Floats:
        if self.n_classes > 2:
            return super().probabilities(X)
        both = np.empty((len(X), 2))
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(self.log_odds(X)[:, 0])
            np.divide(1, 1 + odds, out=both[:, 0])
            np.divide(1, 1 + 1 / odds, out=both[:, 1])
        return both

    def _affine(self, X: Floats) -> Floats:
        # A few scores reduce much faster when each is laid out whole, and X is not copied.
        values = self._weights[:-1].T @ X.T
        values += self._weights[-1][:, None]
        return values.T


@dataclass(frozen=True, eq=False)
class PointEstimate(LinearDraws):
    """One value of the parameters."""

    kind = "normal, point estimate"
    is_posterior = False
    scorer = SingleRule

    estimate: FactoredCovariance

    @property
    def covariance(self) -> FactoredCovariance:
        return self.estimate

    def marginal_coef(self, seen: Seen) -> Floats:
        return seen.solve(self.estimate, score_vectors(self.means))

    def constants(self) -> Variables:
        return {
            "covariance_root": (("root_row", "feature"), self.estimate.root),
            "ridge": ((), np.array(self.estimate.ridge)),
        }

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        estimate = FactoredCovariance(arrays["covariance_root"], float(arrays["ridge"]))
        return cls(units, arrays["pi"], arrays["mu"], arrays["coef"], estimate)
