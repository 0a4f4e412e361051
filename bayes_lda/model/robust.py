"""Moments and units that outliers do not move, to which a Student model's priors are scaled."""

from dataclasses import replace

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.ties import hidden_scatter
from bayes_lda.data.training import Training
from bayes_lda.model.parts import FEWEST_DEGREES, MOST_DEGREES
from bayes_lda.support.arrays import Floats, symmetric_inverse, triangular_root
from bayes_lda.support.student import expected_weights, log_student

_DEGREES = np.geomspace(FEWEST_DEGREES, MOST_DEGREES, 8)[:, None]
_ROUNDS = 40
_TOLERANCE = 0.02  # in the log of any row's weight


def robust(training: Training) -> Training:
    """The training table with a Student fit's moments, in the standard units of those."""
    moments = _student_moments(training)
    centre = moments.grand_mean
    scale = np.linalg.norm(moments.root, axis=0) / np.sqrt(moments.dof)
    units = training.units
    gap_covariance = training.gap_covariance
    if gap_covariance.shape == (len(scale), len(scale)):
        gap_covariance = gap_covariance / np.outer(scale, scale)
    return replace(
        training,
        table=training.table.rescale(centre, scale),
        units=replace(units, centre=units.restore(centre), scale=units.scale * scale),
        moments=moments.rescale(centre, scale),
        observed_means=(training.observed_means - centre) / scale,
        gap_covariance=gap_covariance,
    )


def _student_moments(training: Training) -> Moments:
    """By EM, with the degrees of freedom on a grid and the divisor of Kent, Tyler and Vardi."""
    sample, moments = training.rows, training.moments
    counts, codes = sample.totals, sample.codes
    values = training.units.standardise(sample.values)
    rows = ScaledRows.of_rows(values, codes, counts, len(moments.counts))
    sizes = (~rows.missing).sum(axis=1)
    ties = hidden_scatter(training).sum(axis=0)
    # With under two rows a feature, each row would bend the covariance to itself.
    prior_rows = max(2 * moments.n_features - min(moments.dof, len(rows) - len(moments.counts)), 0)
    weights = np.ones(len(rows))
    unexplained: Floats = np.empty((0, moments.n_features))
    for _ in range(_ROUNDS):
        scatter = moments.root.T @ moments.root + np.diag(ties)
        ridge = prior_rows / moments.dof + 1e-12
        scatter += ridge * np.diag(np.diag(scatter))
        precision = symmetric_inverse(scatter / (moments.dof + prior_rows))
        residuals = rows.residuals(moments.means[None], precision[None])[0]
        squares = np.vecdot(residuals @ precision, residuals) / counts
        degrees = _DEGREES[(log_student(squares, _DEGREES, sizes) @ counts).argmax()]
        earlier, weights = weights, expected_weights(squares, degrees, sizes)
        weights /= np.average(weights, weights=counts)
        if training.table.has_gaps:
            variances, axes = np.linalg.eigh(rows.conditional_scatter(precision))
            unexplained = np.sqrt(np.maximum(variances, 0))[:, None] * axes.T
        gains = np.sqrt(weights)[:, None]
        filled = residuals + rows.design @ moments.means
        weighted = Moments.of(ScaledRows(gains * rows.design, gains * filled, counts))
        root = triangular_root(weighted.root, unexplained)
        moments = Moments(moments.counts, weighted.means, root)
        if np.abs(np.log(weights / earlier)).max() < _TOLERANCE:
            break
    tied = np.diag(np.sqrt(ties))[ties > 0]
    return replace(moments, root=triangular_root(moments.root, tied))
