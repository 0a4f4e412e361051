"""Whether a row resembles any class at all (eq. 19)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import fdtrc

from bayes_lda.analysis.inputs import fit_of
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.support.arrays import Floats, Mask
from bayes_lda.support.covariance import FactoredCovariance

_ROUNDING = 0.01  # of an sd: well above what a column may keep and still count as redundant


def typicality(fit: Any, X: Any) -> Floats:
    """For each row, the chance that a new member of its likeliest class lies further out.

    Class probabilities sum to 1 even for a row like none of the classes; a typicality under 0.01
    flags such a row. It is the largest over classes of an exact predictive tail probability, and
    needs more training rows than features plus classes. It is 0 for a row that leaves a constant
    column's value, or breaks a total that every training row obeys.

    Parameters
    ----------
    fit : BayesianLDA or PluginLDA
    X : array or frame of shape (rows, features)
        Missing cells are marginalised.

    Returns
    -------
    (rows,) array

    Examples
    --------
    >>> bl.typicality(fit, 3 * X[:2]) < 0.01
    array([ True,  True])
    """
    from scipy.spatial.distance import cdist

    training = fit_of(fit).training
    moments = training.moments
    if training.rank < moments.n_features:
        raise ValueError(
            f"Typicality needs a covariance of full rank, and the training rows give rank "
            f"{training.rank} for {moments.n_features} features. Reduce the features first."
        )
    values = training.read(X)
    scatter = FactoredCovariance(moments.root)

    def tail_probability(seen: Seen) -> Callable[[Floats], Floats]:
        block = seen.block(scatter)
        dof = moments.dof - seen.size + 1
        white_means = block.power(seen.take(moments.means), -0.5)

        def of_rows(rows: Floats) -> Floats:
            if not seen.size:
                return np.ones(len(rows))
            white = block.power(seen.take(training.units.standardise(rows)), -0.5)
            squares = cdist(white, white_means, "sqeuclidean")
            nearest = (squares * moments.counts / (moments.counts + 1)).min(axis=1)
            return fdtrc(seen.size, dof, nearest * dof / seen.size)

        return of_rows

    result = evaluate(tail_probability, values, training, width=sum(moments.means.shape))
    return np.where(_breaks_a_relation(values, training), 0.0, result)


def _breaks_a_relation(values: Floats, training: Training) -> Mask:
    """Which rows leave a constant column's value, or an equation that all training rows obey."""
    relations = training.relations
    sds = training.units.pad(training.units.scale)
    constants = relations.stand_ins[relations.constant]
    broken = (np.abs(values[:, relations.constant] - constants) > 1e-6 * np.abs(constants)).any(
        axis=1
    )
    for weights, total in zip(relations.weights, relations.totals, strict=True):
        columns = np.flatnonzero(weights)
        sd = np.abs(weights[columns]) @ sds[columns]
        broken |= np.abs(values[:, columns] @ weights[columns] - total) > _ROUNDING * sd
    return broken
