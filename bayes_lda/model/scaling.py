"""An ``LKJPrior`` scaled to one sample. The PyMC model and the Gibbs sampler both read this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.model.priors import LKJPrior
from bayes_lda.support.arrays import Floats, Mask
from bayes_lda.support.printing import listing

_CENTRE_SCALE = 10.0  # total sds
_SPREAD_RATE = 3.0  # over all features: lower values over-shrink a rare, distant class
_SD_SCALE = 2.5  # within-class sds


@dataclass(frozen=True, eq=False)
class MeansPrior:
    """The prior on the class means, in standard units (eq. 5).

    The class means are ``basis @ contrasts``. The basis makes the contrasts' rows independent
    under the prior and the likelihood alike, and each is observed with covariance Sigma.

    Attributes
    ----------
    basis : (classes, classes)
    location, scale : (classes, features)
        Of the contrasts' normal prior.
    pooled : (classes,)
        The contrasts whose scale is multiplied by the learned spread, tau.
    spread_rate : float
        ``tau**2`` is inverse gamma with shape 1 and this scale.
    """

    basis: Floats
    location: Floats
    scale: Floats
    pooled: Mask
    spread_rate: float

    def sds(self, spread: Floats) -> Floats:
        """(draws, classes, features): the contrasts' prior sds, at each draw of tau."""
        return self.scale * np.where(self.pooled, spread[:, None], 1)[..., None]

    def log_density(self, means: Floats) -> Floats:
        """For draws (draws, classes, features), with tau integrated out, up to a constant."""
        z = (np.linalg.inv(self.basis) @ means - self.location) / self.scale
        squares = 0.5 * np.square(z).sum(axis=2)
        shape = 1 + self.scale[self.pooled].size / 2
        pooled = shape * np.log(self.spread_rate + squares[:, self.pooled].sum(axis=1))
        return -squares[:, ~self.pooled].sum(axis=1) - pooled


@dataclass(frozen=True, eq=False)
class CovariancePrior:
    """LKJ(eta) correlations, with variances that are Gamma(shape, rate) (eq. 6).

    Shape 1/2 makes the sds half-normal.
    """

    eta: float
    shape: Floats
    rate: Floats

    @property
    def power(self) -> Floats:
        """The density is ``|Sigma|^(eta - 1) prod_j Sigma_jj^-power_j exp(-rate_j Sigma_jj)``."""
        return self.eta + (len(self.rate) - 1) / 2 - self.shape

    def guess(self, moments: Moments) -> tuple[Floats, float]:
        """A covariance near the posterior's, to start from, and how many rows it is worth."""
        p = moments.n_features
        extra = p + 2 * self.eta if moments.n < 2 * p + 2 * self.eta else 0
        rows = moments.dof + extra
        return (moments.root.T @ moments.root + extra * np.eye(p)) / rows, rows + 1


@dataclass(frozen=True, eq=False)
class Model:
    """Normal classes with one covariance, under a prior scaled to one table.

    ``stated`` is the user's prior, with the values chosen from the data filled in.
    """

    means: MeansPrior
    covariance: CovariancePrior
    stated: LKJPrior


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
    """Class means about a common centre, with sd ``spread`` or a learned share of ``total_sds``."""
    basis, sds = class_contrasts(counts)
    scale = sds[:, None] * (total_sds if spread is None else spread)
    scale[0] = sds[0] * _CENTRE_SCALE * total_sds
    pooled = (np.arange(len(counts)) > 0) & (spread is None)
    return MeansPrior(basis, np.zeros_like(scale), scale, pooled, _SPREAD_RATE / len(total_sds))


def scale_prior(prior: LKJPrior, training: Training) -> Model:
    """Convert what the user stated to standard units, and fill in the rest from the sample."""
    eta, p = _eta(prior.eta, training), len(training.names)
    sd_scale = np.full(p, _SD_SCALE)
    if prior.sd_scale is not None:
        sd_scale = _aligned(prior, "sd_scale", training, by_class=False) / training.units.scale
    covariance = CovariancePrior(eta, np.full(p, 0.5), 0.5 / sd_scale**2)
    return Model(_means_prior(prior, training), covariance, replace(prior, eta=eta))


def _means_prior(prior: LKJPrior, training: Training) -> MeansPrior:
    units, moments = training.units, training.moments
    total_sds = np.linalg.norm(moments.total_root, axis=0) / np.sqrt(moments.n - 1)
    if prior.mean_scale is None:
        return exchangeable_means(moments.counts, total_sds)
    spread = _aligned(prior, "mean_scale", training, prior.mean is not None) / units.scale
    if prior.mean is None:
        return exchangeable_means(moments.counts, total_sds, spread)
    mean = (_aligned(prior, "mean", training, by_class=True) - units.centre) / units.scale
    roots, pooled = np.sqrt(moments.counts)[:, None], np.zeros(len(mean), dtype=bool)
    return MeansPrior(np.diag(1 / roots[:, 0]), roots * mean, roots * spread, pooled, 1.0)


def _eta(given: float | None, training: Training) -> float:
    n, p = training.moments.n, training.moments.n_features
    if p == 1:
        return 2.0  # there are no correlations, so any value is the same prior
    # Rows that add no rank push a singular scatter's posterior towards singular matrices, and
    # make it improper unless eta outweighs them.
    least = max(training.moments.dof - training.rank, 0) / 2 if training.rank < p else 0
    if given is None:
        return float(max(2 + least, p / 2 * min(1, p / n)))
    if given <= least:
        raise ValueError(
            f"eta={given} gives an improper posterior: some rows repeat or combine others, and "
            f"leave the covariance singular. Use eta above {least:g}, or the default."
        )
    return float(given)


def _aligned(prior: LKJPrior, name: str, training: Training, by_class: bool) -> Floats:
    """A field of the prior, with one value for each kept feature and, if asked, each class."""
    value, units = getattr(prior, name), training.units
    if isinstance(value, Mapping | pd.Series | pd.DataFrame):
        value = _by_name(value, name, training)
    shape = (len(training.classes),) * by_class + (units.n_columns,)
    try:
        array = np.broadcast_to(np.asarray(value, dtype=float), shape)[..., units.kept]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers that fit shape {shape}; got {value!r}.") from None
    if not np.isfinite(array).all() or (name != "mean" and (array <= 0).any()):
        demand = "finite" if name == "mean" else "positive and finite"
        raise ValueError(f"{name} must be {demand}; got {value!r}.")
    return array


def _by_name(value: Any, name: str, training: Training) -> Floats:
    names, labels = training.table.schema.names, training.classes.tolist()
    if isinstance(value, pd.DataFrame):
        if set(value.index) != set(labels):
            raise ValueError(f"{name} must have one row for each of {listing(labels)}.")
        value = value.reindex(labels)
    given = {str(key): entry for key, entry in value.items()}
    if not set(training.names) <= set(given) <= set(names):
        raise ValueError(f"{name} names {listing(given)}, but the features are {listing(names)}.")
    return np.transpose(np.broadcast_arrays(*(given.get(key, np.nan) for key in names)))
