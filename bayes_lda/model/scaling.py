"""Scale an ``LKJPrior`` to one table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import Needs
from bayes_lda.data.ties import hidden_scatter
from bayes_lda.data.training import Training
from bayes_lda.model.parts import CovariancePrior, MeansPrior, Model
from bayes_lda.model.principal import principal_prior
from bayes_lda.model.priors import LKJPrior
from bayes_lda.model.stated import aligned
from bayes_lda.support.arrays import Floats

_CENTRE_SCALE = 10.0  # total sds
_SPREAD_RATE = 3.0  # over all features: lower values over-shrink a rare, distant class
_SD_SCALE = 2.5  # within-class sds
_LEAST_DOF = 7  # fewer rows cannot show the principal axes, nor even the sds


def model_needs(pooling: Any, tails: str, check_size: Callable[[int, int], None]) -> Needs:
    """What must be kept of the rows, to scale this model and to sample it."""
    student = tails == "student"
    by_class = pooling != 1 and not student
    return Needs(sample=True, all_rows=student, by_class=by_class, check_size=check_size)


def scale_prior(
    prior: LKJPrior, training: Training, pooling: float = 1.0, tails: str = "normal"
) -> Model:
    """Convert what the user stated to standard units, and fill in the rest from the sample."""
    axes = prior.axes
    if axes == "auto":
        own_columns = (prior.eta, prior.sd_scale, prior.sd_dist)
        is_stated = any(value is not None for value in own_columns)
        axes = "features" if is_stated or training.moments.dof < _LEAST_DOF else "principal"
    eta = _eta(prior.eta, axes, training)
    p = len(training.names)
    if axes == "principal" and p > 1:
        covariance = principal_prior(training.moments, training.rank, eta)
    else:
        sd_scale = np.full(p, _SD_SCALE)
        if prior.sd_scale is not None:
            sd_scale = aligned(prior, "sd_scale", training, by_class=False) / training.units.scale
        covariance = CovariancePrior(eta, np.full(p, 0.5), 0.5 / sd_scale**2, np.eye(p), np.eye(p))
    means = _means_prior(prior, training, covariance)
    stated = replace(prior, eta=eta, axes=axes)
    if pooling == 1 and tails == "normal":
        return Model(means, covariance, stated)
    class_dof = None if pooling == 1 else pooled_dof(pooling, training.moments)
    ties = hidden_scatter(training)
    student = tails == "student"
    return Model(means, covariance, stated, class_dof, student, ties if ties.any() else None)


def pooled_dof(pooling: float, moments: Moments) -> float:
    """At pooling 1/2, the shared covariance counts for as many rows as an average class has."""
    rows = moments.counts.mean() * pooling / (1 - pooling)
    return float(rows + moments.n_features + 1)


def class_contrasts(counts: Floats) -> tuple[Floats, Floats]:
    """Return the basis for exchangeable class means, and its contrasts' prior sds.

    The first contrast is the grand mean times the root of the row count, which is its "sd" here.
    The others' sds are those that class means of unit spread give them.
    """
    weights = 1 / np.sqrt(counts)
    centring = np.eye(len(counts)) - 1 / len(counts)
    precisions, rotation = np.linalg.eigh(weights[:, None] * centring * weights)
    # Fixed signs keep seeded draws the same across linear algebra libraries.
    rotation *= np.where(np.cos(np.arange(len(counts)) + 1) @ rotation < 0, -1, 1)
    return weights[:, None] * rotation, np.append(np.sqrt(counts.sum()), precisions[1:] ** -0.5)


def exchangeable_means(
    counts: Floats, total_sds: Floats, spread: Floats | None = None
) -> MeansPrior:
    """Class means about a common centre, with sd ``spread`` or a learned share of ``total_sds``.

    A ``spread`` is along the features, and a learned one along the covariance prior's axes.
    """
    basis, sds = class_contrasts(counts)
    learned = spread is None
    scale = sds[:, None] * (total_sds if spread is None else spread)
    scale[0] = sds[0] * _CENTRE_SCALE * total_sds
    pooled = (np.arange(len(counts)) > 0) & learned
    rate = _SPREAD_RATE / len(total_sds)
    return MeansPrior(basis, np.zeros_like(scale), scale, pooled, rate, on_axes=learned)


def _means_prior(prior: LKJPrior, training: Training, covariance: CovariancePrior) -> MeansPrior:
    units, moments = training.units, training.moments
    if prior.mean_scale is None:
        return exchangeable_means(moments.counts, _total_sds(covariance.rotate(moments)))
    spread = aligned(prior, "mean_scale", training, prior.mean is not None) / units.scale
    if prior.mean is None:
        return exchangeable_means(moments.counts, _total_sds(moments), spread)
    mean = units.to_standard(aligned(prior, "mean", training, by_class=True))
    roots = np.sqrt(moments.counts)[:, None]
    pooled = np.zeros(len(mean), dtype=bool)
    basis = np.diag(1 / roots[:, 0])
    return MeansPrior(
        basis, roots * mean, roots * spread, pooled, 1.0, on_axes=False, exchangeable=False
    )


def _total_sds(moments: Moments) -> Floats:
    """Over all classes, along axes whose variance within classes is 1."""
    between = np.square(moments.between_root).sum(axis=0)
    return np.sqrt((moments.dof + between) / (moments.n - 1))


def _eta(given: float | None, axes: str, training: Training) -> float:
    n, p = training.moments.n, training.moments.n_features
    if p == 1:
        return 2.0  # there are no correlations, so any value is the same prior
    # Rows that add no rank push a singular scatter's posterior towards singular matrices, and
    # make it improper unless eta outweighs them.
    least = max(training.moments.dof - training.rank, 0) / 2 if training.rank < p else 0
    if given is None:
        share_of_features = max(min(1, p / n) / 2, 0.25 if axes == "principal" else 0)
        return float(max(2 + least, share_of_features * p))
    if given <= least:
        raise ValueError(
            f"eta={given} gives an improper posterior: some rows repeat or combine others, and "
            f"leave the covariance singular. Use eta above {least:g}, or the default."
        )
    return float(given)
