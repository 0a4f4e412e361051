"""How much wider intervals must be for rows that are not normal (eq. 20).

The posterior's spread rests on normality. Each row's pull on the log-odds does not: the sum of
squared pulls is the jackknife variance, and holds under any distribution. See Giordano and
Broderick (2023), "The Bayesian infinitesimal jackknife for variance", arXiv:2305.06466.
"""

from dataclasses import dataclass

import numpy as np

from bayes_lda.data.sample import RowSample
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.evaluation import evaluate, in_blocks
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.covariance import FactoredCovariance

_NEAREST, _FEWEST_NEAREST = 0.2, 10  # a share of the rows, and a number
_PROBES = 32
_MOST_DRAWS, _ROUGH_DRAWS = 2000, 64
_MOST_LEVERAGE, _MOST_DRAWN_LEVERAGE = 0.9, 0.7
_PRIOR_ROWS = 3  # the prior damps what one row can do to a tiny sample


@dataclass(frozen=True, eq=False)
class _Probes:
    """Rows near the boundary.

    Attributes
    ----------
    rows : (probes,)
    classes : (2, probes)
        The two that each lies between.
    offsets : (2, probes, features)
        From those classes' means, whitened.
    """

    rows: Indices
    classes: Indices
    offsets: Floats

    def sides(self, codes: Indices) -> Floats:
        """(2, rows, probes): whether rows of these classes are of a probe's first, or second."""
        return 1.0 * (codes[:, None] == self.classes[:, None])


def widening(draws: Draws, training: Training) -> float:
    """The log-odds' jackknife sd over their posterior sd, near the boundary; at least 1."""
    sample, moments = training.table.sample, training.moments
    if not len(sample.codes):  # a saved fit that was given no new rows
        return float(np.sqrt(max(sample.earlier / moments.n, 1)))
    ratio_of = _linear_ratio if isinstance(draws, LinearDraws) else _drawn_ratio
    return float(np.sqrt(max(ratio_of(draws, training) + sample.earlier / moments.n, 1)))


def _drawn_ratio(draws: Draws, training: Training) -> float:
    """For any model: a row's pull is the log-odds' covariance with its log likelihood."""
    draws = draws.thinned(_MOST_DRAWS)
    sample = training.rows.bounded(training.moments.counts)
    width = len(draws) * draws.n_classes
    rough = draws.thinned(_ROUGH_DRAWS)
    scores = evaluate(lambda seen: rough.marginal(seen).class_scores, sample.values, training, 64)
    probes, sides = _nearest(scores, sample.totals)
    at_probes = evaluate(draws.log_density, sample.values[probes], training, width)
    log_odds = np.subtract(*at_probes[np.arange(_PROBES), sides])

    halves = np.array_split(np.arange(len(draws)), 2)
    centred = np.zeros((2, len(draws), _PROBES))
    for own, half in zip(centred, halves, strict=True):
        own[half] = (log_odds[:, half].T - log_odds[:, half].mean(axis=1)) / len(half)
    pulls = np.empty((2, len(sample.codes), _PROBES))
    variances = np.empty(len(sample.codes))
    for density, rows, values in in_blocks(draws.log_density, sample.values, training, width):
        own = density(values)[np.arange(len(values)), sample.codes[rows]]
        pulls[:, rows] = own @ centred
        variances[rows] = own.var(axis=1)
    pulls -= np.average(pulls, axis=1, weights=sample.totals, keepdims=True)
    pulls /= (1 - _drawn_leverage(variances, draws, sample, training))[:, None]
    # The halves' Monte Carlo errors are independent, so their product has no bias.
    squares = _summed_squares(pulls[0] * pulls[1], sample, probes, training)
    return float(np.mean(squares / log_odds.var(axis=1)))


def _drawn_leverage(
    variances: Floats, draws: Draws, sample: RowSample, training: Training
) -> Floats:
    """How far each row draws the fit towards itself, which hides as much of its pull.

    At leverage h among n rows, the posterior variance of a row's log likelihood is near n h^2 / 2.
    """
    moments = training.moments
    rows = moments.n if draws.shares_covariance else moments.counts[sample.codes]
    leverage = np.sqrt(2 * variances / (rows + 2 * moments.n_features))
    return np.minimum(_row_weights(sample, training) * leverage, _MOST_DRAWN_LEVERAGE)


def _row_weights(sample: RowSample, training: Training) -> Floats:
    """A count stands for so many rows of weight 1, and a sampling weight for one heavier row."""
    return np.ones(len(sample.codes)) if training.table.weights.whole else sample.weights


def _summed_squares(
    squares: Floats, sample: RowSample, probes: Indices, training: Training
) -> Floats:
    """Each probe's jackknife variance, from the squared pulls (rows, probes)."""
    row_weights = _row_weights(sample, training)
    squares = (sample.totals * row_weights)[:, None] * squares
    # A probe stands for a new row, which has no pull on itself.
    copies = (sample.weights / row_weights)[probes]
    squares[probes, np.arange(_PROBES)] *= 1 - 1 / copies
    return squares.sum(axis=0)


def _linear_ratio(draws: Draws, training: Training) -> float:
    """For normal classes with one covariance, whose pulls have a closed form at any width."""
    sample, moments, covariance = training.table.sample, training.moments, draws.covariance
    means = draws.mean_means
    rows = training.units.standardise(training.relations.recover(sample.values))
    rows = means[sample.codes] + _filled(rows - means[sample.codes], covariance)
    white = covariance.power(rows, -0.5)
    white_means = covariance.power(means, -0.5)
    probes = _nearest_boundary(white, white_means, draws.pi.mean(axis=0), sample.totals)
    residuals = white - white_means[sample.codes]

    dof = _effective_dof(covariance, training)
    leverage = (
        _row_weights(sample, training) * np.vecdot(residuals, residuals) / (dof + _PRIOR_ROWS)
    )
    leverage = np.minimum(leverage, _MOST_LEVERAGE)
    mean_leverage = np.average(leverage, weights=sample.totals)
    # A row hides its own pull by drawing the fit towards it. An extreme one also stands for
    # others that the sample missed, so it counts up to twice over, as in Cribari-Neto's HC4.
    exponents = np.clip(0.6 * leverage / mean_leverage, 1, 2)
    pulls = _pulls(residuals, sample, probes, moments.counts, dof)
    pulls /= ((1 - leverage) ** exponents)[:, None]
    # What normal rows would give. Where the prior has narrowed the posterior, it is the yardstick.
    # It gets half the pulls' correction for leverage, and the rest as rows become scarce.
    exponent = np.clip(mean_leverage / 0.3, 1, 2)
    normal = _normal_variance(probes, moments.counts, dof) / (1 - mean_leverage) ** exponent
    if draws.learns_proportions:
        sides = probes.sides(sample.codes)
        pulls += (sides[0] - sides[1]) / (moments.counts[sample.codes, None] + 1)
        normal += (1 / moments.counts[probes.classes]).sum(axis=0)

    squares = _summed_squares(pulls**2, sample, probes.rows, training)
    posterior = _posterior_variance(draws, training.user_points(rows[probes.rows]), probes)
    return float(np.mean(squares / np.maximum(posterior, normal)))


def _effective_dof(covariance: FactoredCovariance, training: Training) -> float:
    """The rows behind the covariance, with the prior's own where it outweighs them."""
    white_root = covariance.power(training.moments.root, -0.5)
    scatter = np.linalg.eigvalsh(white_root @ white_root.T)[::-1]
    dof = training.moments.dof
    return max(dof, scatter[int(min(dof, len(scatter))) // 2])


def _pulls(
    residuals: Floats, sample: RowSample, probes: _Probes, counts: Floats, dof: float
) -> Floats:
    """(rows, probes): how each row moves the log-odds, through the covariance and its mean."""
    along = residuals @ probes.offsets.mT
    by_covariance = (along[0] ** 2 - along[1] ** 2) / (2 * dof)
    by_covariance -= np.average(by_covariance, axis=0, weights=sample.totals)
    by_mean = probes.sides(sample.codes) * along / counts[sample.codes, None]
    return by_covariance + by_mean[0] - by_mean[1]


def _filled(residuals: Floats, covariance: FactoredCovariance) -> Floats:
    """The residuals, with each missing cell at its conditional mean."""
    missing = np.isnan(residuals)
    residuals = np.nan_to_num(residuals)
    lacking = np.flatnonzero(missing.any(axis=1))
    for row, pull in zip(lacking, covariance.power(residuals[lacking], -1), strict=True):
        columns = np.flatnonzero(missing[row])
        residuals[row, columns] = -covariance.solve_block(columns, pull[columns])
    return residuals


def _nearest_boundary(white: Floats, white_means: Floats, pi: Floats, totals: Floats) -> _Probes:
    scores = white @ white_means.T + np.log(pi) - np.vecdot(white_means, white_means) / 2
    rows, classes = _nearest(scores, totals)
    return _Probes(rows, classes, white[rows] - white_means[classes])


def _nearest(scores: Floats, totals: Floats) -> tuple[Indices, Indices]:
    """Rows at even steps of weight through the fifth nearest a boundary, and its two classes."""
    everyone = np.arange(len(scores))
    first = scores.argmax(axis=1)
    best = scores[everyone, first]
    scores[everyone, first] = -np.inf
    second = scores.argmax(axis=1)
    order = np.argsort(best - scores[everyone, second])
    weight_so_far = np.cumsum(totals[order])
    reach = np.clip(_FEWEST_NEAREST, _NEAREST * weight_so_far[-1], weight_so_far[-1])
    # The odd offset keeps the steps off whole numbers, where rounding would pick the row.
    steps = (np.arange(_PROBES) + 0.4142) / _PROBES * reach
    rows = order[np.searchsorted(weight_so_far, steps)]
    return rows, np.array([first[rows], second[rows]])


def _normal_variance(probes: _Probes, counts: Floats, dof: float) -> Floats:
    """The sum of squared pulls that normal rows would have."""
    squares = np.vecdot(probes.offsets, probes.offsets)
    product = np.vecdot(*probes.offsets)
    by_covariance = (np.square(squares).sum(axis=0) - 2 * product**2) / (2 * dof)
    return by_covariance + (squares / counts[probes.classes]).sum(axis=0)


def _posterior_variance(draws: Draws, points: Floats, probes: _Probes) -> Floats:
    scorer = draws.marginal(Seen.everything(len(draws.units.kept)))
    variances = []
    for block in blocks(len(points), 8 * CACHE_VALUES // (len(draws) * draws.n_classes)):
        scores = scorer.scores(points[block])
        own = np.arange(block.stop - block.start)
        first, second = scores[own, probes.classes[:, block]]
        variances.append((first - second).var(axis=1))
    return np.concatenate(variances)
