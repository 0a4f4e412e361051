"""How much each row counts under Student tails (eq. 22)."""

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.draws.evaluation import in_blocks
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.student import expected_weights


def row_weights(draws: Draws, training: Training, X: Floats, codes: Indices) -> Floats:
    """The posterior mean of each row's latent weight, from its observed cells."""
    weights = np.ones(len(X))
    if not isinstance(draws, CurvedDraws) or draws.degrees is None:
        return weights
    for metric, rows, values in in_blocks(draws.metric, X, training, len(draws) * draws.n_classes):
        squares = metric.squares(values)[np.arange(len(values)), codes[rows]]
        weights[rows] = expected_weights(squares, draws.degrees, metric.size).mean(axis=1)
    return weights
