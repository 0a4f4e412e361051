"""An ``LKJPrior`` scaled to one sample. The PyMC model and the Gibbs sampler both read this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.arrays import Floats, Mask
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.inference.priors import LKJPrior
from bayes_lda.printing import listing

_CENTRE_SCALE = 10.0  # total sds
_SPREAD_RATE = 3.0  # over all features: lower values over-shrink a rare, distant class
_SD_SCALE = 2.5  # within-class sds


@dataclass(frozen=True, eq=False)
class ScaledPrior:
    """The prior in standard units.

    The class means are ``basis @ contrasts``. The basis makes the contrasts' rows independent
    under the prior and the likelihood alike, and each is observed with covariance Sigma.

    Attributes
    ----------
    eta : float
    sd_scale : (features,)
    basis : (classes, classes)
    location, scale : (classes, features)
        Of the contrasts' normal prior.
    pooled : (classes,)
        The contrasts whose scale is multiplied by the learned spread, tau.
    spread_rate : float
        ``tau**2`` is inverse gamma with shape 1 and this scale.
    """

    eta: float
    sd_scale: Floats
    basis: Floats
    location: Floats
    scale: Floats
    pooled: Mask
    spread_rate: float

    def guess_covariance(self, moments: Moments) -> tuple[Floats, float]:
        """A covariance near the posterior's, to start from, and how many rows it is worth."""
        p = moments.n_features
        extra = p + 2 * self.eta if moments.n < 2 * p + 2 * self.eta else 0
        rows = moments.dof + extra
        return (moments.root.T @ moments.root + extra * np.eye(p)) / rows, rows + 1

    def log_density_of_means(self, means: Floats) -> Floats:
        """For draws (draws, classes, features), with tau integrated out, up to a constant."""
        z = (np.linalg.inv(self.basis) @ means - self.location) / self.scale
        squares = 0.5 * np.square(z).sum(axis=2)
        shape = 1 + self.scale[self.pooled].size / 2
        pooled = shape * np.log(self.spread_rate + squares[:, self.pooled].sum(axis=1))
        return -squares[:, ~self.pooled].sum(axis=1) - pooled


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


def exchangeable_prior(
    counts: Floats, eta: float, sd_scale: Floats, total_sds: Floats, spread: Floats | None = None
) -> ScaledPrior:
    """Class means about a common centre, with sd ``spread`` or a learned share of ``total_sds``."""
    basis, sds = class_contrasts(counts)
    scale = sds[:, None] * (total_sds if spread is None else spread)
    scale[0] = sds[0] * _CENTRE_SCALE * total_sds
    pooled = (np.arange(len(counts)) > 0) & (spread is None)
    return ScaledPrior(
        eta, sd_scale, basis, np.zeros_like(scale), scale, pooled, _SPREAD_RATE / len(sd_scale)
    )


def scale_prior(prior: LKJPrior, training: Training) -> ScaledPrior:
    """Convert what the user stated to standard units, and fill in the rest from the sample."""
    scaling, counts = training.scaling, training.moments.counts
    eta, p = _eta(prior.eta, training), len(scaling.kept)
    sd_scale = np.full(p, _SD_SCALE)
    if prior.sd_scale is not None:
        sd_scale = _aligned(prior, "sd_scale", training, by_class=False) / scaling.scale
    if prior.mean_scale is None:
        return exchangeable_prior(counts, eta, sd_scale, training.total_sds)
    spread = _aligned(prior, "mean_scale", training, prior.mean is not None) / scaling.scale
    if prior.mean is None:
        return exchangeable_prior(counts, eta, sd_scale, training.total_sds, spread)
    mean = (_aligned(prior, "mean", training, by_class=True) - scaling.centre) / scaling.scale
    roots, pooled = np.sqrt(counts)[:, None], np.zeros(len(counts), dtype=bool)
    basis = np.diag(1 / roots[:, 0])
    return ScaledPrior(eta, sd_scale, basis, roots * mean, roots * spread, pooled, _SPREAD_RATE / p)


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
    value, scaling = getattr(prior, name), training.scaling
    if isinstance(value, Mapping | pd.Series | pd.DataFrame):
        value = _by_name(value, name, training)
    shape = (len(training.classes),) * by_class + (len(scaling.names),)
    try:
        array = np.broadcast_to(np.asarray(value, dtype=float), shape)[..., scaling.kept]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers that fit shape {shape}; got {value!r}.") from None
    if not np.isfinite(array).all() or (name != "mean" and (array <= 0).any()):
        demand = "finite" if name == "mean" else "positive and finite"
        raise ValueError(f"{name} must be {demand}; got {value!r}.")
    return array


def _by_name(value: Any, name: str, training: Training) -> Floats:
    scaling, labels = training.scaling, training.classes.tolist()
    if isinstance(value, pd.DataFrame):
        if set(value.index) != set(labels):
            raise ValueError(f"{name} must have one row for each of {listing(labels)}.")
        value = value.reindex(labels)
    given = {str(key): entry for key, entry in value.items()}
    if not set(scaling.kept_names) <= set(given) <= set(scaling.names):
        raise ValueError(
            f"{name} names {listing(given)}, but the features are {listing(scaling.names)}."
        )
    return np.transpose(np.broadcast_arrays(*(given.get(key, np.nan) for key in scaling.names)))
