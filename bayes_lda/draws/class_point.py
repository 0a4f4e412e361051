"""The plug-in estimate with a covariance for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Draws, Variables
from bayes_lda.draws.distances import Metric
from bayes_lda.draws.scorer import Scorer, SingleFunctionScorer
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance


@dataclass(frozen=True, eq=False)
class ClassPointEstimate(Draws):
    """One value of the parameters.

    Attributes
    ----------
    estimates : list of FactoredCovariance
        Each class's, of full rank.
    """

    kind = "curved, point estimate"
    is_posterior = False

    estimates: list[FactoredCovariance]

    @property
    def shares_covariance(self) -> bool:
        return False

    @property
    def class_covariances(self) -> list[FactoredCovariance]:
        return self.estimates

    @cached_property
    def covariance(self) -> FactoredCovariance:
        return FactoredCovariance.mean(self.estimates)

    def metric(self, seen: Seen) -> Metric:
        blocks = [seen.block(estimate) for estimate in self.estimates]
        means = seen.take(self.mean_means)

        def squares(X: Floats) -> Floats:
            rows = seen.take(self.units.standardise(X))
            by_class = [own.squares(rows - mean) for own, mean in zip(blocks, means, strict=True)]
            return np.array(by_class).T[..., None]

        log_determinants = np.array([[block.log_determinant] for block in blocks])
        of_units = 2 * np.log(self.units.scale[seen.observed]).sum()
        return Metric(squares, log_determinants + of_units, seen.size)

    def marginal(self, seen: Seen) -> Scorer:
        return SingleFunctionScorer(self.metric(seen).log_density(self.pi, None), 1, self.n_classes)

    def constants(self) -> Variables:
        roots = [estimate.root for estimate in self.estimates]
        return {
            "covariance_roots": (("root_row", "feature"), np.vstack(roots)),
            "root_rows": (("class",), np.array([len(root) for root in roots])),
            "ridges": (("class",), np.array([estimate.ridge for estimate in self.estimates])),
        }

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        roots = np.split(arrays["covariance_roots"], arrays["root_rows"].cumsum()[:-1])
        estimates = list(map(FactoredCovariance, roots, arrays["ridges"].tolist()))
        return cls(units, arrays["pi"], arrays["mu"], estimates)
