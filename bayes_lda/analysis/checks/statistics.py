"""What the checks measure, in the data and in each replicate alike."""

from typing import NamedTuple

import numpy as np

from bayes_lda.support.arrays import Floats, Indices

SPARE_ROWS = 5

_TINY = 1e-300


class Statistics(NamedTuple):
    """For normal tails, the first three are unchanged by linear maps, and by shifts of a class.

    Attributes
    ----------
    misfit : (classes,)
        How far each class's covariance is from the pooled one.
    shape : (2,)
        Log kurtosis and skewness, as in Mardia (1970).
    distances : (rows,)
        From the class means.
    log_sd_ratios, skews, kurtoses : (classes, features)
        Of single features: a class's sd over the other classes', and its shape.
    """

    misfit: Floats
    shape: Floats
    distances: Floats
    log_sd_ratios: Floats
    skews: Floats
    kurtoses: Floats


def measure(rows: Floats, sizes: Indices, by_class: bool, student: bool) -> Statistics:
    """For rows sorted by class. If ``by_class``, shape is judged in each class's own metric.

    Under ``student`` tails a few far rows would drown any skew, so the bulk's is taken.
    """
    starts = np.cumsum(sizes) - sizes
    dofs = sizes - 1
    p = rows.shape[1]

    def class_means(values: Floats) -> Floats:
        return (np.add.reduceat(values, starts).T / sizes).T

    residuals = rows - np.repeat(class_means(rows), sizes, axis=0)
    factor = np.linalg.cholesky(residuals.T @ residuals / dofs.sum())
    white = residuals @ np.linalg.inv(factor).T
    misfit = np.empty(len(sizes))
    for k, own in enumerate(np.split(white, starts[1:])):
        covariance = own.T @ own / dofs[k]
        misfit[k] = dofs[k] * np.square(covariance - np.eye(p)).sum()
        if by_class and dofs[k] >= p + SPARE_ROWS:
            variances, axes = np.linalg.eigh(covariance)
            own[:] = own @ (axes / np.sqrt(np.maximum(variances, 1e-12))) @ axes.T
    squares = np.vecdot(white, white)
    # Shape is judged at each class's own spread, and spread allows for the tails, so that a fault
    # in one assumption does not fail the other's check.
    relative = squares / np.repeat(np.maximum(class_means(squares), _TINY), sizes)
    kurtosis = np.mean(relative**2)
    skewness = np.linalg.norm(relative**1.5 / np.sqrt(np.maximum(squares, _TINY)) @ white)
    if student:
        skewness = np.linalg.norm(bulk_skews(rows, sizes))

    cell_squares = residuals * residuals
    variances = np.maximum(class_means(cell_squares), 1e-30)
    scatters = sizes[:, None] * variances
    others = np.maximum(scatters.sum(axis=0) - scatters, 1e-30) / (dofs.sum() - dofs)[:, None]
    return Statistics(
        misfit=misfit / kurtosis,
        shape=np.array([np.log(kurtosis), skewness]),
        distances=np.sqrt(squares),
        log_sd_ratios=np.log(scatters / dofs[:, None] / others) / 2,
        skews=class_means(cell_squares * residuals) / variances**1.5,
        kurtoses=np.log(np.maximum(class_means(cell_squares * cell_squares) / variances**2, 1)),
    )


def bulk_skews(rows: Floats, sizes: Indices) -> Floats:
    """Each feature's skew between its deciles, which outliers do not reach, as a z-score.

    For n normal rows, this measure of skew has an sd near ``1 / sqrt(n)``.
    """
    deciles = [
        np.quantile(own, [0.1, 0.5, 0.9], axis=0) for own in np.split(rows, sizes.cumsum()[:-1])
    ]
    low, middle, high = np.swapaxes(deciles, 0, 1)
    skews = (low + high - 2 * middle) / np.maximum(high - low, _TINY)
    return sizes @ skews / np.sqrt(sizes.sum())


def deviations(values: Floats) -> Floats:
    """From their median over the first axis, in median absolute deviations.

    The data's own value is among them, which keeps it exchangeable with the replicates'.
    """
    offsets = values - np.median(values, axis=0)
    return offsets / np.maximum(np.median(np.abs(offsets), axis=0), 1e-9)
