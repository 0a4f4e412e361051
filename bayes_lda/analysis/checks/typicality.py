"""Whether a row resembles any class at all (eq. 19)."""

from typing import Any

import numpy as np
from scipy.special import fdtrc

from bayes_lda.analysis.inputs import fit_of
from bayes_lda.data.validation import refuse_infinity
from bayes_lda.draws.covariance import FactoredCovariance
from bayes_lda.support.arrays import Floats, group_by_pattern


def typicality(fit: Any, X: Any) -> Floats:
    """For each row, the chance that a new member of its likeliest class lies further out.

    Class probabilities sum to 1 even for a row like none of the classes; a typicality under 0.01
    flags such a row. It is the largest over classes of an exact predictive tail probability, and
    needs more training rows than features plus classes.

    Parameters
    ----------
    fit : BayesianLDA or PluginLDA
    X : array or frame of shape (rows, features)
        Missing cells are marginalised.

    Returns
    -------
    (rows,) array
    """
    from scipy.spatial.distance import cdist

    training = fit_of(fit).training
    moments = training.moments
    if training.rank < moments.n_features:
        raise ValueError(
            f"Typicality needs a covariance of full rank, and the training rows give rank "
            f"{training.rank} for {moments.n_features} features. Reduce the features first."
        )
    rows = training.units.standardise(training.read(X))
    refuse_infinity(rows, np.arange(len(rows)), training.names)
    missing, result = np.isnan(rows), np.ones(len(rows))
    for alike in group_by_pattern(missing):
        observed = ~missing[alike[0]]
        if not (p := observed.sum()):
            continue
        scatter = FactoredCovariance(moments.root[:, observed])
        white = scatter.power(rows[alike][:, observed], -0.5)
        squares = cdist(white, scatter.power(moments.means[:, observed], -0.5), "sqeuclidean")
        nearest = (squares * moments.counts / (moments.counts + 1)).min(axis=1)
        result[alike] = fdtrc(p, moments.dof - p + 1, nearest * (moments.dof - p + 1) / p)
    return result
