"""The multivariate Student density, as a function of the squared Mahalanobis distance."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from bayes_lda.support.arrays import Floats


def log_normaliser(degrees: Any, size: Any) -> Floats:
    """The log density at the centre, in ``size`` dimensions under a unit scale matrix."""
    return gammaln((degrees + size) / 2) - gammaln(degrees / 2) - size / 2 * np.log(np.pi * degrees)


def log_student(squares: Floats, degrees: Any, size: Any) -> Floats:
    """The log density under a scale matrix of determinant 1. ``degrees`` of None is the normal."""
    if degrees is None:
        return -0.5 * (squares + size * np.log(2 * np.pi))
    density = np.log1p(squares / degrees)
    density *= -(degrees + size) / 2
    density += log_normaliser(degrees, size)
    return density


def expected_weights(squares: Floats, degrees: Any, size: Any) -> Floats:
    """The mean of a row's latent weight, given its distance (eq. 22)."""
    return (degrees + size) / (degrees + squares)
