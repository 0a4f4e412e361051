"""Choose how far to pool the class covariances."""

import numpy as np

from bayes_lda.inference.held_out import HeldOut

POOLINGS = (1.0, 0.8, 0.5, 0.2, 0.0)

_MOST_COST, _COST_SHARE = 1.0, 0.1
"""What full pooling must gain in the labels' total log probability: 1, or a tenth of the total if
that is less. Near a tie, less pooling is safer: it only widens the intervals, where too much would
misplace them."""


def best_pooling(held_out: HeldOut) -> float:
    """With no row to hold out, the covariance is shared."""
    if not len(held_out.counts):
        return 1.0
    totals = held_out.log_proba @ held_out.counts
    cost = min(_MOST_COST, -_COST_SHARE * totals.max())
    return POOLINGS[np.argmax(totals - cost * np.array(POOLINGS))]
