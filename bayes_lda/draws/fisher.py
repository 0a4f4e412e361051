"""Fisher's discriminant axes (eq. 16)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance


@dataclass(frozen=True, eq=False)
class FisherAxes:
    """The directions that best separate the classes, in standard units.

    Attributes
    ----------
    origin : (features,)
        The average of the class means, weighted by their shares of the training rows.
    variances : (axes,)
        The variance of the class means along each axis, where that within classes is 1.
    scalings : (axes, features)
        A row's coordinates are ``scalings @ (row - origin)``. An axis along which the means
        do not differ has no direction of its own, and is zero.
    loadings : (axes, features)
        How a row moves with one step along the axis; also each feature's within-class covariance
        with it.
    """

    origin: Floats
    variances: Floats
    scalings: Floats
    loadings: Floats


def fisher_axes(means: Floats, covariance: FactoredCovariance, shares: Floats) -> FisherAxes:
    """Find the axes, signed so that each one's largest standardised coefficient is positive."""
    variances, directions = principal_axes(covariance.power(means, -0.5), shares)
    scalings = covariance.power(directions, -0.5)
    # Rounding lets the first of two tied coefficients win, whatever their last bits are.
    largest = np.abs(scalings).round(9).argmax(axis=1)
    real = variances > 1e-20 * max(variances[0], 1)
    signs = (np.sign(scalings[np.arange(len(largest)), largest]) * real)[:, None]
    loadings = covariance.power(directions, 0.5)
    return FisherAxes(shares @ means, variances * real, signs * scalings, signs * loadings)


def project(
    axes: FisherAxes, covariance: FactoredCovariance, training: Training, X: Floats
) -> Floats:
    """Rows' coordinates on the axes; with missing cells, their expected coordinates."""

    def projector(seen: Seen) -> Callable[[Floats], Floats]:
        scalings = axes.scalings if seen.is_complete else seen.solve(covariance, axes.loadings)
        return lambda rows: (training.units.standardise(rows) - axes.origin) @ scalings.T

    return evaluate(projector, X, training, width=len(axes.scalings))


def principal_axes(whitened_means: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Variances and directions of class means (..., classes, features) under unit covariance."""
    centred = whitened_means - (shares @ whitened_means)[..., None, :]
    _, sds, directions = np.linalg.svd(np.sqrt(shares)[:, None] * centred, full_matrices=False)
    return sds[..., : len(shares) - 1] ** 2, directions[..., : len(shares) - 1, :]
