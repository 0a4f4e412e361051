"""Where the widening is measured, and how rows' pulls there add up (eq. 20)."""

import numpy as np

from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training
from bayes_lda.support.arrays import Floats, Indices

PROBES = 32

_NEAREST, _FEWEST_NEAREST = 0.2, 10  # a share of the rows, and a number


def nearest(scores: Floats, totals: Floats) -> tuple[Indices, Indices]:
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
    steps = (np.arange(PROBES) + 0.4142) / PROBES * reach
    rows = order[np.searchsorted(weight_so_far, steps)]
    return rows, np.array([first[rows], second[rows]])


def copy_weights(sample: RowSample, training: Training) -> Floats:
    """A count stands for so many rows of weight 1, and a sampling weight for one heavier row."""
    return np.ones(len(sample.codes)) if training.table.weights.whole else sample.weights


def summed_squares(
    squares: Floats, sample: RowSample, probes: Indices, training: Training
) -> Floats:
    """Each probe's jackknife variance, from the squared pulls (rows, probes)."""
    own = copy_weights(sample, training)
    squares = (sample.totals * own)[:, None] * squares
    # A probe stands for a new row, which has no pull on itself.
    copies = (sample.weights / own)[probes]
    squares[probes, np.arange(PROBES)] *= 1 - 1 / copies
    return squares.sum(axis=0)
