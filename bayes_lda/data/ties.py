"""The spread that tied values hide (eq. 23).

Where most of a class shares one value of a column, as with a dummy, a score or a run of zeros,
Student tails and class covariances can gain likelihood without bound by shrinking onto it.
"""

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.support.arrays import Floats


def hidden_scatter(training: Training) -> Floats:
    """(classes, features): scatter to add to each class's own, in standard units.

    A tied value counts as lying anywhere within its column's usual step. Without ties it is zero.
    """
    rows, counts = training.rows, training.moments.counts
    values = training.units.standardise(rows.values)
    chances = np.zeros(training.moments.means.shape)
    deviations = np.empty_like(values)
    for k in np.unique(rows.codes):
        own = rows.codes == k
        chances[k] = _chance_of_a_tie(values[own], rows.weights[own], training.table.weights.whole)
        deviations[own] = np.abs(values[own] - _lower_median(values[own]))
    if not chances.any():
        return chances
    # A geometric mean shrugs off outliers, and does not jump between a score's values.
    apart = rows.totals[:, None] * (deviations > 0)
    logs = (apart * np.log(np.where(apart > 0, deviations, 1))).sum(axis=0)
    steps = np.exp(logs / np.maximum(apart.sum(axis=0), 1e-300))
    return counts[:, None] * (chances * steps) ** 2 / 3


def _chance_of_a_tie(values: Floats, weights: Floats, whole: bool) -> Floats:
    """For each column, the chance that two different rows have the same value."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    own = np.where(np.isnan(ordered), 0, weights[order])
    before = np.cumsum(own, axis=0) - own
    starts_run = np.vstack([np.ones(values.shape[1], bool), ordered[1:] != ordered[:-1]])
    equal_before = before - np.maximum.accumulate(before * starts_run, axis=0)
    copies = own * (own - 1) / 2 if whole else 0  # a count stands for so many equal rows
    tied = (own * equal_before + copies).sum(axis=0)
    pairs = (own * before + copies).sum(axis=0)
    return tied / np.where(pairs > 0, pairs, 1)


def _lower_median(values: Floats) -> Floats:
    """Of each column's observed cells, or NaN if it has none."""
    middle = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0) // 2
    return np.sort(values, axis=0)[middle, np.arange(values.shape[1])]
