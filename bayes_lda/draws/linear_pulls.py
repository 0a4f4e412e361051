"""Rows' pulls on a linear rule, in closed form (eq. 20)."""

from dataclasses import dataclass

import numpy as np

from bayes_lda.data.sample import RowSample
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.jackknife import copy_weights, nearest, summed_squares
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.covariance import FactoredCovariance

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


def linear_ratio(draws: Draws, training: Training) -> float:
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
    distances = np.vecdot(residuals, residuals)
    leverage = copy_weights(sample, training) * distances / (dof + _PRIOR_ROWS)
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

    squares = summed_squares(pulls**2, sample, probes.rows, training)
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
    rows, classes = nearest(scores, totals)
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
