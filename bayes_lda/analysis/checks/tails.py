"""Rows' distances from each class, and the chance that a new member lies further out (eq. 19)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, fdtrc

from bayes_lda.data.moments import Moments
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.draws.base import Draws
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.class_plugin import ClassPlugIn
from bayes_lda.inference.method import Estimate
from bayes_lda.inference.plugin import ledoit_wolf_shrinkage
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.printing import listing

MOST_DRAWS = 256

_FEWEST_DOF = 5
_ROTATIONS = 2000
_MOST_SHRINKAGE = 0.99  # the law is read from the scatter, so some of that must stay

type OfRows = Callable[[Floats], Floats]
type Tails = Callable[[Seen], OfRows]
"""For what rows show, from them to their squared distances and tails (2, rows, classes)."""


def tails_of(fit: Fit, nearest_only: bool) -> Tails:
    """With ``nearest_only``, the tails other than a row's largest may be left as zero."""
    draws = fit.draws
    if isinstance(fit.method, ClassPlugIn):
        return _of_class_estimates(fit.training, fit.method, fit.estimate)
    if fit.reads_class_moments:
        # From few rows, a posterior of class covariances takes too many members for strangers.
        with suppress(NotEnoughDataError):
            return _of_class_moments(fit.training, fit.estimate.chosen["pooling"])
    if isinstance(draws, CurvedDraws):
        return _of_draws(draws)
    if isinstance(draws, MixedDraws) and any(own.draws.with_density for own in draws.members):
        return _of_members(draws)
    return _of_pooled_moments(fit.training, nearest_only)


def _hotelling(dof: float, size: int) -> OfRows:
    """The upper tail of a new row's squared distance from its true mean."""
    spare = dof - size + 1
    return lambda squares: fdtrc(size, spare, squares * spare / (dof * size))


def _left_out(
    covariance: FactoredCovariance, dof: float, shrinkage: float, moments: Moments
) -> OfRows:
    """The same under a shrunk covariance of too few rows.

    Any rotation of normal rows leaves them normal. This is the law of one row, left out after a
    random rotation.
    """
    variances = covariance.spectrum[0]
    variances = variances[variances > 1e-12 * covariance.ridge]
    n_rows = max(round(dof), len(variances))
    # Past the scatter's rank, only the sum of the rotation's squares matters.
    squares, rest = _rotations(len(variances), n_rows)
    explained = variances / (variances + covariance.ridge)
    left_out = n_rows * (squares @ explained) / (squares @ (1 - explained) + rest)
    # A new row had no part in the sds that standardise it.
    ordered = np.sort(left_out) / (1 - shrinkage) * moments.dof / (moments.dof - 2)
    return lambda squares: 1 - np.searchsorted(ordered, squares) / _ROTATIONS


@lru_cache(maxsize=2)
def _rotations(rank: int, n_rows: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    return rng.chisquare(1, (_ROTATIONS, rank)), 2 * rng.gamma((n_rows - rank) / 2, size=_ROTATIONS)


def _of_pooled_moments(training: Training, nearest_only: bool) -> Tails:
    from scipy.spatial.distance import cdist

    moments = training.moments
    is_full = training.rank == moments.n_features
    if not is_full and moments.dof < _FEWEST_DOF:
        raise ValueError(
            f"With more features than rows, typicality needs {_FEWEST_DOF} more rows than classes."
        )
    shrinkage = 0.0 if is_full else ledoit_wolf_shrinkage(moments)
    shrinkage = min(shrinkage, _MOST_SHRINKAGE)
    root = moments.root * np.sqrt((1 - shrinkage) / moments.dof)
    covariance = FactoredCovariance(root, shrinkage)
    to_true_mean = moments.counts / (moments.counts + 1)

    def tails(seen: Seen) -> OfRows:
        block = seen.block(covariance)
        white_means = block.power(seen.take(moments.means), -0.5)
        law = (
            _hotelling(moments.dof, seen.size)
            if is_full
            else _left_out(block, moments.dof, shrinkage, moments)
        )

        def of_rows(rows: Floats) -> Floats:
            white = block.power(seen.take(training.units.standardise(rows)), -0.5)
            squares = cdist(white, white_means, "sqeuclidean")
            adjusted = squares * to_true_mean
            # The F law is dear.
            wanted = adjusted <= (adjusted.min(axis=1, keepdims=True) if nearest_only else np.inf)
            shares = np.zeros_like(squares)
            shares[wanted] = law(adjusted[wanted])
            return np.array([squares, shares])

        return of_rows

    return tails


def _of_class_moments(training: Training, pooling: float) -> Tails:
    """As for a ``PluginQDA`` of this pooling, which is shrunk if it has too few rows."""
    method = ClassPlugIn("unbiased", pooling, None)
    if method.class_dofs(training.moments).min() < training.moments.n_features:
        wanted = replace(method, shrinkage="auto").estimate(training).chosen["shrinkage"]
        method = replace(method, shrinkage=np.clip(wanted.mean(), 0.01, _MOST_SHRINKAGE))
    return _of_class_estimates(training, method, method.estimate(training))


def _of_class_estimates(training: Training, method: ClassPlugIn, estimate: Estimate) -> Tails:
    """Exact without pooling or shrinkage. Borrowed rows count as the class's own."""
    moments, estimates = training.moments, estimate.draws.class_covariances
    dofs = method.class_dofs(moments)
    are_full = dofs >= moments.n_features
    shrinkages = estimate.chosen["shrinkage"]
    is_shrunk = (shrinkages > 0) & (shrinkages < 1)
    if (short := ~are_full & ((dofs < _FEWEST_DOF) | ~is_shrunk)).any():
        lacking = listing(training.classes[short])
        raise NotEnoughDataError(
            "Typicality needs more rows than features behind each covariance, or six rows and a "
            f"shrinkage under 1. There are too few in class {lacking}. Use more pooling, or "
            "BayesianQDA."
        )
    unbiasing = dofs / (dofs + 1) if method.covariance == "mle" else np.ones(len(dofs))
    factors = unbiasing * moments.counts / (moments.counts + 1)

    def tails(seen: Seen) -> OfRows:
        metric = estimate.draws.metric(seen)
        laws = [
            _hotelling(dof, seen.size)
            if are_full[k]
            else _left_out(seen.block(estimates[k]), dof, shrinkages[k], moments)
            for k, dof in enumerate(dofs)
        ]

        def of_rows(X: Floats) -> Floats:
            squares = metric.squares(X)[..., 0]
            shares = [law(own) for law, own in zip(laws, (factors * squares).T, strict=True)]
            return np.array([squares, np.transpose(shares)])

        return of_rows

    return tails


def _of_draws(draws: Draws, most: int = MOST_DRAWS) -> Tails:
    """The mean over draws of the chi-square tail, or under Student tails the F tail."""
    draws = draws.thinned(most)
    degrees = getattr(draws, "degrees", None)

    def tails(seen: Seen) -> OfRows:
        squares = draws.metric(seen).squares

        def of_rows(X: Floats) -> Floats:
            distances = np.maximum(squares(X), 0)
            if degrees is None:
                shares = chdtrc(seen.size, distances)
            else:
                shares = fdtrc(seen.size, degrees, distances / seen.size)
            return np.array([distances.mean(axis=2), shares.mean(axis=2)])

        return of_rows

    return tails


def _of_members(draws: MixedDraws) -> Tails:
    """The weighted mean over the members that draw a whole covariance."""
    members = [member for member in draws.members if member.draws.with_density]
    shares = np.array([len(member.draws) for member in members], dtype=float)
    shares /= shares.sum()
    counts = np.ceil(shares * MOST_DRAWS).astype(int)
    own_tails = [_of_draws(m.draws, count) for m, count in zip(members, counts, strict=True)]

    def tails(seen: Seen) -> OfRows:
        parts = [
            (member.read, own(member.sees(seen, draws.units)))
            for member, own in zip(members, own_tails, strict=True)
        ]
        return lambda X: np.tensordot(shares, [tail(read(X)) for read, tail in parts], 1)

    return tails
