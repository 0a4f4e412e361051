"""Whether a row resembles any class at all (eq. 19)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from bayes_lda.analysis.inputs import fit_of
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.class_plugin import ClassPlugIn
from bayes_lda.support.arrays import Floats, Mask
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.printing import listing

_ROUNDING = 0.01  # of an sd: well above what a column may keep and still count as redundant
_MOST_DRAWS = 256

type OfRows = Callable[[Floats], Floats]
type Tails = Callable[[Seen], OfRows]
"""For what rows show, the function from them to their tail probabilities (rows, classes)."""


def typicality(fit: Any, X: Any) -> Floats:
    """For each row, the chance that a new member of its likeliest class lies further out.

    Class probabilities sum to 1 even for a row like none of the classes; a typicality under 0.01
    flags such a row. It is the largest over classes of a predictive tail probability, which for
    normal LDA is exact and needs more training rows than features plus classes. It is 0 for a row
    that leaves a constant column's value, or breaks a total that every training row obeys.

    Parameters
    ----------
    fit : any fitted estimator of this package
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
    fit = fit_of(fit)
    training = fit.training
    values = training.read(X)
    tails = _tails(fit)

    def largest(seen: Seen) -> OfRows:
        if not seen.size:
            return lambda rows: np.ones(len(rows))
        by_class = tails(seen)
        return lambda rows: by_class(rows).max(axis=1)

    width = min(len(fit.draws), _MOST_DRAWS) * fit.draws.n_classes + len(training.names)
    width = sum(training.moments.means.shape) if isinstance(fit.draws, LinearDraws) else width
    result = evaluate(largest, values, training, width)
    return np.where(_breaks_a_relation(values, training), 0.0, result)


def _tails(fit: Fit) -> Tails:
    draws = fit.draws
    if isinstance(fit.method, ClassPlugIn):
        return _of_class_estimates(fit, fit.method)
    if isinstance(draws, CurvedDraws):
        return _of_draws(draws)
    if isinstance(draws, MixedDraws) and any(own.draws.with_density for own in draws.members):
        return _of_members(draws)
    return _of_pooled_moments(fit.training)


def _hotelling(squares: Floats, counts: Floats, dof: Floats | float, size: int) -> Floats:
    """For distances from means of ``counts`` rows, under a covariance with this ``dof``."""
    spare = dof - size + 1
    return fdtrc(size, spare, squares * counts / (counts + 1) * spare / (dof * size))


def _of_pooled_moments(training: Training) -> Tails:
    from scipy.spatial.distance import cdist

    moments = training.moments
    if training.rank < moments.n_features:
        raise ValueError(
            f"Typicality needs a covariance of full rank, and the training rows give rank "
            f"{training.rank} for {moments.n_features} features. Reduce the features first."
        )
    covariance = FactoredCovariance(moments.root / np.sqrt(moments.dof))

    def tails(seen: Seen) -> OfRows:
        block = seen.block(covariance)
        white_means = block.power(seen.take(moments.means), -0.5)

        def of_rows(rows: Floats) -> Floats:
            white = block.power(seen.take(training.units.standardise(rows)), -0.5)
            squares = cdist(white, white_means, "sqeuclidean")
            # Only the nearest class can have the largest tail, and the F law is dear.
            nearest = (squares * moments.counts / (moments.counts + 1)).argmin(axis=1)[:, None]
            least = np.take_along_axis(squares, nearest, axis=1)
            return _hotelling(least, moments.counts[nearest], moments.dof, seen.size)

        return of_rows

    return tails


def _of_class_estimates(fit: Fit, method: ClassPlugIn) -> Tails:
    """Exact without pooling or shrinkage. Borrowed rows count as the class's own."""
    moments = fit.training.moments
    dofs = method.class_dofs(moments)
    if (short := dofs < moments.n_features).any():
        pooling = "pooling=1, or " if moments.dof >= moments.n_features else ""
        raise ValueError(
            "Typicality needs more rows than features behind each covariance, and there are too "
            f"few in class {listing(fit.training.classes[short])}. Use {pooling}BayesianQDA."
        )
    unbiasing = dofs / (dofs + 1) if method.covariance == "mle" else 1

    def tails(seen: Seen) -> OfRows:
        squares = fit.draws.metric(seen).squares
        return lambda X: _hotelling(unbiasing * squares(X)[..., 0], moments.counts, dofs, seen.size)

    return tails


def _of_draws(draws: Draws, most: int = _MOST_DRAWS) -> Tails:
    """The mean over draws of the chi-square tail, or under Student tails the F tail."""
    draws = draws.thinned(most)
    degrees = getattr(draws, "degrees", None)

    def tails(seen: Seen) -> OfRows:
        squares = draws.metric(seen).squares

        def of_rows(X: Floats) -> Floats:
            distances = np.maximum(squares(X), 0)
            if degrees is None:
                return chdtrc(seen.size, distances).mean(axis=2)
            return fdtrc(seen.size, degrees, distances / seen.size).mean(axis=2)

        return of_rows

    return tails


def _of_members(draws: MixedDraws) -> Tails:
    """The weighted mean over the members that draw a whole covariance."""
    members = [member for member in draws.members if member.draws.with_density]
    shares = np.array([len(member.draws) for member in members], dtype=float)
    shares /= shares.sum()
    counts = np.ceil(shares * _MOST_DRAWS).astype(int)
    own_tails = [_of_draws(m.draws, count) for m, count in zip(members, counts, strict=True)]

    def tails(seen: Seen) -> OfRows:
        parts = [
            (member.read, own(member.sees(seen, draws.units)))
            for member, own in zip(members, own_tails, strict=True)
        ]
        return lambda X: np.tensordot(shares, [tail(read(X)) for read, tail in parts], 1)

    return tails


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
