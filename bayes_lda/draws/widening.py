"""How much wider intervals must be for rows that are not normal (eq. 20).

The posterior's spread rests on normality. Each row's pull on the log-odds does not: the sum of
squared pulls is the jackknife variance, and holds under any distribution. See Giordano and
Broderick (2023), "The Bayesian infinitesimal jackknife for variance", arXiv:2305.06466.
"""

import numpy as np

from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.evaluation import evaluate, in_blocks
from bayes_lda.draws.jackknife import PROBES, copy_weights, nearest, summed_squares
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.linear_pulls import linear_ratio
from bayes_lda.support.arrays import Floats

_MOST_DRAWS, _ROUGH_DRAWS = 2000, 64
_MOST_LEVERAGE = 0.7


def widening(draws: Draws, training: Training) -> float:
    """The log-odds' jackknife sd over their posterior sd, near the boundary; at least 1."""
    sample, moments = training.table.sample, training.moments
    if not len(sample.codes):  # a saved fit that was given no new rows
        return float(np.sqrt(max(sample.earlier / moments.n, 1)))
    ratio_of = linear_ratio if isinstance(draws, LinearDraws) else _drawn_ratio
    return float(np.sqrt(max(ratio_of(draws, training) + sample.earlier / moments.n, 1)))


def _drawn_ratio(draws: Draws, training: Training) -> float:
    """For any model: a row's pull is the log-odds' covariance with its log likelihood."""
    draws = draws.thinned(_MOST_DRAWS)
    sample = training.rows.bounded(training.moments.counts)
    width = len(draws) * draws.n_classes
    rough = draws.thinned(_ROUGH_DRAWS)
    scores = evaluate(lambda seen: rough.marginal(seen).class_scores, sample.values, training, 64)
    probes, sides = nearest(scores, sample.totals)
    at_probes = evaluate(draws.log_density, sample.values[probes], training, width)
    log_odds = np.subtract(*at_probes[np.arange(PROBES), sides])

    halves = np.array_split(np.arange(len(draws)), 2)
    centred = np.zeros((2, len(draws), PROBES))
    for own, half in zip(centred, halves, strict=True):
        own[half] = (log_odds[:, half].T - log_odds[:, half].mean(axis=1)) / len(half)
    pulls = np.empty((2, len(sample.codes), PROBES))
    variances = np.empty(len(sample.codes))
    for density, rows, values in in_blocks(draws.log_density, sample.values, training, width):
        own = density(values)[np.arange(len(values)), sample.codes[rows]]
        pulls[:, rows] = own @ centred
        variances[rows] = own.var(axis=1)
    pulls -= np.average(pulls, axis=1, weights=sample.totals, keepdims=True)
    pulls /= (1 - _drawn_leverage(variances, draws, sample, training))[:, None]
    # The halves' Monte Carlo errors are independent, so their product has no bias.
    squares = summed_squares(pulls[0] * pulls[1], sample, probes, training)
    return float(np.mean(squares / np.maximum(log_odds.var(axis=1), 1e-12)))


def _drawn_leverage(
    variances: Floats, draws: Draws, sample: RowSample, training: Training
) -> Floats:
    """How far each row draws the fit towards itself, which hides as much of its pull.

    At leverage h among n rows, the posterior variance of a row's log likelihood is near n h^2 / 2.
    """
    moments = training.moments
    rows = moments.n if draws.shares_covariance else moments.counts[sample.codes]
    leverage = np.sqrt(2 * variances / (rows + 2 * moments.n_features))
    return np.minimum(copy_weights(sample, training) * leverage, _MOST_LEVERAGE)
