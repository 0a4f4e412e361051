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
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.covariance import FactoredCovariance

_NEAREST, _FEWEST_NEAREST = 0.2, 10  # a share of the rows, and a number
_PROBES = 32
_MOST_LEVERAGE = 0.9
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
    sample, moments, covariance = training.table.sample, training.moments, draws.covariance
    if not len(sample.codes):  # a saved fit that was given no new rows
        return float(np.sqrt(max(sample.earlier / moments.n, 1)))
    means = draws.mean_means
    rows = training.units.standardise(training.relations.recover(sample.values))
    rows = means[sample.codes] + _filled(rows - means[sample.codes], covariance)
    white = covariance.power(rows, -0.5)
    white_means = covariance.power(means, -0.5)
    probes = _nearest_boundary(white, white_means, draws.pi.mean(axis=0), sample.totals)
    residuals = white - white_means[sample.codes]

    dof = _effective_dof(covariance, training)
    # A count stands for so many rows of weight 1, and a sampling weight for one heavier row.
    row_weights = np.ones(len(rows)) if training.table.weights.whole else sample.weights
    leverage = row_weights * np.vecdot(residuals, residuals) / (dof + _PRIOR_ROWS)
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

    squares = (sample.totals * row_weights)[:, None] * pulls**2
    # A probe stands for a new row, which has no pull on itself.
    copies = (sample.weights / row_weights)[probes.rows]
    squares[probes.rows, np.arange(_PROBES)] *= 1 - 1 / copies
    posterior = _posterior_variance(draws, training.user_points(rows[probes.rows]), probes)
    ratio = np.mean(squares.sum(axis=0) / np.maximum(posterior, normal))
    return float(np.sqrt(max(ratio + sample.earlier / moments.n, 1)))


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
    """Rows at even steps of weight through the fifth that lie nearest."""
    scores = white @ white_means.T + np.log(pi) - np.vecdot(white_means, white_means) / 2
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
    classes = np.array([first[rows], second[rows]])
    return _Probes(rows, classes, white[rows] - white_means[classes])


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
