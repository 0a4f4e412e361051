"""Choose how far to pool the class covariances."""

import numpy as np

from bayes_lda.inference.held_out import HeldOut

POOLINGS = (1.0, 0.5, 0.0)


def best_pooling(held_out: HeldOut) -> float:
    return POOLINGS[np.argmax(held_out.log_proba @ held_out.counts)]
