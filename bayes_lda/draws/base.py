"""What every class density offers. Predictions, bands and files are written against this."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.distances import Metric
from bayes_lda.draws.scorer import FunctionScorer, Scorer, SingleFunctionScorer
from bayes_lda.support.arrays import Floats, Indices, evenly_spaced
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.kinds import Named

type Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Arrays by name, each after the names of its dimensions."""

MATRIX = ("feature", "feature_bis")
MATRICES = ("Sigma", "Sigma_shared")
"""The variables whose entries are too many to diagnose or summarise one by one."""


@dataclass(frozen=True, eq=False)
class Draws(Named, ABC):
    """Draws of a model's parameters: thousands for a posterior, and one for a plug-in fit.

    The fields are in the user's units, as the file holds them, so a loaded fit predicts the same
    to the bit.

    Attributes
    ----------
    units : Units
    pi : (draws, classes)
    mu : (draws, classes, features)
    """

    is_posterior: ClassVar[bool] = True
    """False for a point estimate, which then gets no band."""

    units: Units
    pi: Floats
    mu: Floats

    def __len__(self) -> int:
        return len(self.mu)

    @property
    def n_classes(self) -> int:
        return self.mu.shape[1]

    @property
    def means(self) -> Floats:
        """``mu`` in standard units."""
        return self.units.to_standard(self.mu)

    @cached_property
    def mean_means(self) -> Floats:
        """(classes, features): their mean over the draws."""
        return self.units.to_standard(self.mu.mean(axis=0))

    @property
    def learns_proportions(self) -> bool:
        return bool(np.ptp(self.pi, axis=0).any())

    def with_proportions(self, proportions: Floats) -> Self:
        return replace(self, pi=np.tile(proportions, (len(self), 1)))

    @property
    @abstractmethod
    def covariance(self) -> FactoredCovariance:
        """A point estimate of the covariance within classes, in standard units."""

    @property
    def shares_covariance(self) -> bool:
        return True

    @property
    def class_covariances(self) -> list[FactoredCovariance]:
        """The same for each class on its own."""
        return [self.covariance] * self.n_classes

    @property
    def typical_degrees(self) -> float | None:
        """The median degrees of freedom of Student tails; None for normal ones."""
        return None

    @abstractmethod
    def marginal(self, seen: Seen) -> Scorer:
        """The scorer for rows that show only this part of the kept features' space."""

    def along(self, origin: Floats, steps: Floats, units: Units) -> Scorer:
        """The scorer of rows ``c`` that stand for ``origin + c @ steps`` in standard units.

        The rows come as they are. ``units`` only says about where they lie.
        """
        whole = self.marginal(Seen.everything(len(origin)))

        def scores(rows: Floats) -> Floats:
            return whole.scores(self.units.as_rows(origin + rows @ steps))

        scorer = FunctionScorer if self.is_posterior else SingleFunctionScorer
        return scorer(scores, len(self), self.n_classes)

    @property
    def with_density(self) -> Self | None:
        """The draws that have a ``log_density``, or None. Reweighting needs them."""
        return None

    def metric(self, seen: Seen) -> Metric:
        """Rows' distances from the class means, for draws that have a density."""
        raise NotImplementedError

    def log_density(self, seen: Seen) -> Callable[[Floats], Floats]:
        """Rows to the log joint density (rows, classes, draws) of what is seen and each class."""
        raise NotImplementedError

    def simulate(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        """New rows of these classes under one draw, in standard units."""
        means = self.units.to_standard(self.mu[draw])
        return means[codes] + self.residuals(draw, codes, rng)

    def residuals(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        """Those rows less their means. This serves a point estimate of normal classes."""
        rows = rng.standard_normal((len(codes), len(self.units.kept)))
        if self.shares_covariance:
            return self.covariance.power(rows, 0.5)
        for k in np.unique(codes):
            rows[codes == k] = self.class_covariances[k].power(rows[codes == k], 0.5)
        return rows

    def thinned(self, count: int) -> Self:
        """At most ``count`` evenly spaced draws."""
        source = self.with_density or self
        kept = evenly_spaced(min(count, len(source)), len(source))
        arrays = {name: values[kept] for name, (_, values) in source.variables().items()}
        constants = {name: values for name, (_, values) in source.constants().items()}
        return self.restore(self.units, arrays | constants)

    def variables(self) -> Variables:
        """The arrays with a value for each draw, whose first dimension goes unnamed."""
        return {"pi": (("class",), self.pi), "mu": (("class", "feature"), self.mu)}

    @abstractmethod
    def constants(self) -> Variables:
        """What ``restore`` needs besides the variables."""

    @classmethod
    @abstractmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the draws from their variables and constants."""
