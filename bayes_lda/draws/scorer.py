"""Class scores under each draw, and the probabilities that they average to (eq. 4)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import expit, log_softmax, logit, logsumexp

from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import quantiles, stretch, tails, widened_bounds

_SINGLE_PRECISION_FLOOR = 1e-30


class Scorer(ABC):
    """Scores one block of rows under every draw.

    Rows have all the features, kept or not, in the user's units and with any gaps filled.
    Scores are always float64. Their exponentials are float32, which is several times faster and
    errs by under 1e-6, far below the Monte Carlo error of a mean over draws.
    """

    n_draws: int
    n_classes: int

    @abstractmethod
    def scores(self, X: Floats) -> Floats:
        """(rows, classes, draws): each class's log probability, up to a constant."""

    def log_odds(self, X: Floats) -> Floats:
        """(rows, draws): of two classes, the second's score less the first's."""
        return np.diff(self.scores(X), axis=1)[:, 0]

    def probabilities(self, X: Floats) -> Floats:
        """(rows, classes): the mean over draws of each class's probability."""
        if self.n_classes > 2:
            totals = softmax_in_place(self.scores(X), np.float32).sum(axis=2).astype(float)
            return totals / totals.sum(axis=1, keepdims=True)
        # Average the less likely class, whose digits would be lost in one minus the other.
        odds = self.log_odds(X).astype(np.float32)
        second_leads = odds[:, :64].sum(axis=1, keepdims=True) > 0
        odds *= np.where(second_leads, np.float32(1), np.float32(-1))
        with np.errstate(over="ignore", under="ignore"):
            np.exp(odds, out=odds)
            odds += 1
            rarer = np.divide(1, odds, out=odds).sum(axis=1).astype(float) / self.n_draws
        both = np.column_stack([rarer, 1 - rarer])
        return np.where(second_leads, both, both[:, ::-1])

    def class_scores(self, X: Floats) -> Floats:
        """(rows, classes): the logs of ``probabilities`` up to a constant, finite however small."""
        mean = self.probabilities(X)
        scores = np.log(np.maximum(mean, _SINGLE_PRECISION_FLOOR))
        remote = mean.min(axis=1) < _SINGLE_PRECISION_FLOOR
        if remote.any():
            logs = log_softmax(self.scores(X[remote]), axis=1)
            top = logs.max(axis=2)
            relative = (logs - top[..., None]).astype(np.float32)
            scores[remote] = top + np.log(np.exp(relative).mean(axis=2))
        return scores

    def probability_bounds(self, X: Floats, prob: float, widening: float) -> Floats:
        """(rows, 2, classes): each probability's interval, widened on the log-odds."""
        if self.n_classes == 2:
            bounds = widened_bounds(self.log_odds(X).astype(np.float32), prob, widening).T
            return expit(np.stack([-bounds[:, ::-1], bounds], axis=2).astype(float))
        shares = softmax_in_place(self.scores(X), np.float32)
        # The leading class stands in as the sum of the others, which keeps its digits.
        leader = np.arange(len(X)), shares[..., :64].sum(axis=2).argmax(axis=1)
        shares[leader] = 0
        shares[leader] = shares.sum(axis=1)
        low, high = tails(prob)
        pointwise = quantiles(shares, (low, 0.5, high)).astype(float)
        bounds = stretch(logit(np.clip(pointwise, 1e-45, 1 - 1e-7)), widening)
        bounds[0, pointwise[0] == 0] = -np.inf
        bounds[1, pointwise[2] >= 1 - 1e-7] = np.inf
        bounds[:, *leader] = -bounds[::-1, *leader]
        return expit(bounds).swapaxes(0, 1)


class FunctionScorer(Scorer):
    """Scores that a function of the rows gives."""

    def __init__(self, function: Callable[[Floats], Floats], n_draws: int, n_classes: int) -> None:
        self.function, self.n_draws, self.n_classes = function, n_draws, n_classes

    def scores(self, X: Floats) -> Floats:
        return self.function(X)


class SingleScorer(Scorer):
    """The scorer of one draw, which needs no averaging and keeps every digit."""

    def probabilities(self, X: Floats) -> Floats:
        return softmax_in_place(self.class_scores(X), np.float64)

    def class_scores(self, X: Floats) -> Floats:
        return self.scores(X)[..., 0]


class SingleFunctionScorer(SingleScorer, FunctionScorer):
    """Scores of one draw that a function of the rows gives."""


def log_odds_against_rest(scores: Floats, k: int) -> Floats:
    """The log-odds of class ``k``, from (rows, classes) log probabilities up to a constant."""
    if scores.shape[1] == 2:
        return scores[:, k] - scores[:, 1 - k]
    return scores[:, k] - logsumexp(np.delete(scores, k, axis=1), axis=1)


def softmax_in_place(scores: Floats, precision: type) -> Floats:
    """SciPy's ``softmax`` over the second axis, without its copies and in any precision."""
    scores -= scores.max(axis=1, keepdims=True)
    shares: Floats = scores.astype(precision, copy=False)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
