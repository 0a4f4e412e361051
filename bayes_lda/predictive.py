"""Class probabilities from a stack of rules, for one block of rows (eq. 4).

Pass these functions to ``Rules.evaluate``.
"""

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from bayes_lda.arrays import Floats
from bayes_lda.intervals import quantiles
from bayes_lda.rules import LinearScores

_SINGLE_PRECISION_FLOOR = 1e-30


def probabilities(rules: LinearScores, X: Floats) -> Floats:
    """(rows, classes): the mean over draws of each class's probability.

    Scores are always float64. A posterior's exponentials are float32, which is several times
    faster and errs by under 1e-6, far below the Monte Carlo error of the mean.
    """
    with np.errstate(over="ignore", divide="ignore", under="ignore"):
        if rules.n_classes > 2:
            precision = np.float32 if len(rules) > 1 else np.float64
            mean = _softmax(rules.scores(X), precision).sum(axis=2).astype(float, copy=False)
            return mean / mean.sum(axis=1, keepdims=True)
        log_odds = rules.log_odds(X)
        if len(rules) == 1:
            odds, both = np.exp(log_odds, out=log_odds)[:, 0], np.empty((len(X), 2))
            np.divide(1, 1 + odds, out=both[:, 0])
            np.divide(1, 1 + 1 / odds, out=both[:, 1])
            return both
        # Average the less likely class, whose digits would be lost in one minus the other.
        odds = log_odds.astype(np.float32)
        second = odds[:, :64].sum(axis=1) > 0
        odds *= np.where(second, np.float32(1), np.float32(-1))[:, None]
        np.exp(odds, out=odds)
        odds += 1
        rarer = np.divide(1, odds, out=odds).sum(axis=1).astype(float) / len(rules)
        both = np.column_stack([rarer, 1 - rarer])
        return np.where(second[:, None], both, both[:, ::-1])


def class_scores(rules: LinearScores, X: Floats) -> Floats:
    """(rows, classes): the logs of ``probabilities`` up to a constant, finite however small."""
    if len(rules) == 1:
        return rules.scores(X)[..., 0]
    mean = probabilities(rules, X)
    scores = np.log(np.maximum(mean, _SINGLE_PRECISION_FLOOR))
    remote = mean.min(axis=1) < _SINGLE_PRECISION_FLOOR
    if remote.any():
        logs = log_softmax(rules.scores(X[remote]), axis=1)
        top = logs.max(axis=2)
        scores[remote] = top + np.log(np.exp((logs - top[..., None]).astype("f4")).mean(axis=2))
    return scores


def log_odds_against_rest(scores: Floats, k: int) -> Floats:
    """The log-odds of class ``k``, from (rows, classes) log probabilities up to a constant."""
    return scores[:, k] - logsumexp(np.delete(scores, k, axis=1), axis=1)


def probability_bounds(rules: LinearScores, X: Floats, levels: tuple[float, float]) -> Floats:
    """(rows, 2, classes): the quantiles over draws of each class's probability."""
    if rules.n_classes > 2:
        return quantiles(_softmax(rules.scores(X), np.float32), levels).swapaxes(0, 1)
    bounds = quantiles(rules.log_odds(X).astype(np.float32), levels).T
    return expit(np.stack([-bounds[:, ::-1], bounds], axis=2))


def _softmax(scores: Floats, precision: type) -> Floats:
    scores -= scores.max(axis=1, keepdims=True)
    shares: Floats = scores.astype(precision, copy=False)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
