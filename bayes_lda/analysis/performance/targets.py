"""The threshold that gives a stated sensitivity or specificity, and its uncertainty (eq. 28)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_lda.analysis.performance.design import PRIOR_ROWS
from bayes_lda.analysis.performance.one_class import OneClass
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import tails

_SLACK = 1e-9  # so that 9 rows of 10 reach 0.9


@dataclass(frozen=True, eq=False)
class Ranking:
    """One class's scores in rising order, and the share of its weight up to each."""

    scores: Floats
    shares: Floats

    @classmethod
    def of(cls, scores: Floats, weights: Floats) -> Self:
        order = np.argsort(scores)
        return cls(scores[order], np.cumsum(weights[order]) / weights.sum())

    def reaching(self, shares: Floats) -> Floats:
        """The least score with so much weight at or below it. Infinite past either end."""
        padded = np.concatenate([[-np.inf], self.scores, [np.inf]])
        return padded[np.searchsorted(np.append(0, self.shares), shares - _SLACK)]

    def share_below(self, scores: Floats) -> Floats:
        return np.append(0, self.shares)[np.searchsorted(self.scores, scores)]


@dataclass(frozen=True, eq=False)
class Target:
    """A share of one class that must lie above the threshold, once the scores are ``signed``.

    For a specificity the scores change sign, so that the two cases are one.
    """

    share: float
    sign: int
    own: Ranking
    other: Ranking

    @classmethod
    def of(cls, scored: OneClass, share: float, of_positives: bool) -> Self:
        sign = 1 if of_positives else -1
        aimed = scored.truth == of_positives
        scores, weights = sign * scored.scores, scored.design.weights
        own, other = (Ranking.of(scores[rows], weights[rows]) for rows in (aimed, ~aimed))
        return cls(share, sign, own, other)

    @property
    def threshold(self) -> float:
        """The strictest that meets the target, midway between two scores as in pROC."""
        kept = self.own.scores[np.searchsorted(self.own.shares[:-1], 1 - self.share + _SLACK)]
        if kept == -np.inf:
            raise ValueError(
                f"No threshold reaches {self.share:g}: more rows than that allows have probability "
                "0 for their own class."
            )
        scores = np.concatenate([self.own.scores, self.other.scores])
        below = scores[scores < kept].max(initial=-np.inf)
        if np.isfinite(below) and np.isfinite(kept):
            middle = below + (kept - below) / 2
            return float(self.sign * middle) if below < middle < kept else self._at(below, kept)
        finite = scores[np.isfinite(scores)]
        step = float(np.ptp(finite) / 100 or 1) if len(finite) else 1.0
        return self.sign * float(kept - step if np.isfinite(kept) else max(below + step, 0.0))

    def bounds(self, size: float, prob: float) -> Floats:
        """The order statistics of ``size`` independent rows that bracket the true threshold."""
        from scipy.stats import binom

        rows = max(round(size), 1)
        ranks = binom.ppf(tails(prob), rows, 1 - self.share) + np.array([0, 1])
        return np.sort(self.sign * self.own.reaching(ranks / rows))

    def other_rate(self, sizes: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the other class's rate at the true threshold, from this class's size and its."""
        rows = max(round(sizes[0]), 1)
        ranks = rng.binomial(rows, 1 - self.share, count) + rng.integers(2, size=count)
        cleared = sizes[1] * self.other.share_below(self.own.reaching(ranks / rows))
        return rng.beta(cleared + PRIOR_ROWS, np.maximum(sizes[1] - cleared, 0) + PRIOR_ROWS)

    def _at(self, below: float, kept: float) -> float:
        """Between neighbouring floats, the one that "above the threshold" leaves negative."""
        return float(below if self.sign > 0 else -kept)
