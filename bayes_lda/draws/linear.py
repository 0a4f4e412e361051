"""Normal classes with one covariance, whose scores are linear in the features (eq. 3)."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Draws, Variables
from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import Floats, Indices


class LinearScorer(Scorer):
    """Linear scores: one for each class, or for two classes the second's less the first's.

    Parameters
    ----------
    units : Units
    coef : (draws, scores, features)
        In the user's units.
    offset : (draws, scores)
        The scores at ``units.centre``.
    """

    def __init__(self, units: Units, coef: Floats, offset: Floats) -> None:
        self.units, self.coef, self.offset = units, coef, offset
        self.n_draws = len(coef)
        self.n_classes = max(coef.shape[1], 2)
        # Centring is a pass over the rows, worth making only if an offset would cost digits.
        self._centres = (np.abs(units.centre) > 1e3 * units.scale).any()

    @property
    def intercept(self) -> Floats:
        return self.offset - self.coef @ self.units.centre

    def scores(self, X: Floats) -> Floats:
        values = self.log_odds(X).reshape(len(X), self.coef.shape[1], self.n_draws)
        return values if self.n_classes > 2 else np.hstack([np.zeros_like(values), values])

    def log_odds(self, X: Floats) -> Floats:
        if len(self.units.kept) < self.units.n_columns:
            X = X[:, self.units.kept]
        return self._affine(X - self.units.centre if self._centres else X)

    def along(self, origin: Floats, steps: Floats, units: Units) -> Self:
        """As ``Draws.along``."""
        coef = self.coef * self.units.scale
        offset = self.offset + coef @ (origin + units.centre @ steps)
        return type(self)(units, coef @ steps.T, offset)

    def _affine(self, X: Floats) -> Floats:
        return np.column_stack([X, np.ones(len(X))]) @ self._weights

    @cached_property
    def _weights(self) -> Floats:
        """(features + 1, scores x draws): the slopes, above the constant terms."""
        constants = self.offset if self._centres else self.intercept
        return np.vstack([self.coef.T.reshape(self.coef.shape[2], -1), constants.T.ravel()])


@dataclass(frozen=True, eq=False)
class LinearDraws(Draws):
    """Draws with a shared covariance. Subclasses differ in how they hold it.

    Attributes
    ----------
    coef : (draws, scores, features)
        The inverse covariance times ``score_vectors`` of the means, in the user's units.
    """

    scorer: ClassVar[type[LinearScorer]] = LinearScorer

    coef: Floats

    @cached_property
    def rule(self) -> LinearScorer:
        """The scorer of complete rows."""
        return self._scorer(self.coef)

    def marginal(self, seen: Seen) -> LinearScorer:
        if seen.is_complete:
            return self.rule
        if not seen.size:
            return self._scorer(np.zeros_like(self.coef))
        draws = self.with_density or self
        return draws._scorer(draws.marginal_coef(seen) / self.units.scale)

    @abstractmethod
    def marginal_coef(self, seen: Seen) -> Floats:
        """(draws, scores, features): the coefficients of eq. 8, in standard units."""

    def covariance_roots(
        self, draws: Indices, columns: Indices, rng: np.random.Generator
    ) -> Floats:
        """For a posterior: roots (draws, rows, columns) of a block of each draw's covariance."""
        raise NotImplementedError

    @property
    def mean_precision(self) -> Floats:
        """For a posterior: the mean of the covariances' inverses, in standard units."""
        raise NotImplementedError

    def along(self, origin: Floats, steps: Floats, units: Units) -> LinearScorer:
        return self.rule.along(origin, steps, units)

    def variables(self) -> Variables:
        return super().variables() | {
            "coef": (("score", "feature"), self.coef),
            "intercept": (("score",), self.rule.intercept),
        }

    def _scorer(self, coef: Floats) -> LinearScorer:
        # A score is its prior term midway between the two means, or between a mean and the centre.
        doubled = self.mu.sum(axis=1, keepdims=True) if self.n_classes == 2 else self.mu.copy()
        doubled -= self.units.centre * (2 if self.n_classes == 2 else 1)
        offset = score_vectors(np.log(self.pi)) - np.vecdot(coef, doubled) / 2
        return self.scorer(self.units, coef, offset)


def n_scores(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def score_vectors(by_class: Floats) -> Floats:
    """Values (draws, classes, ...) as they enter the scores: for two classes, their difference."""
    return np.diff(by_class, axis=1) if by_class.shape[1] == 2 else by_class
