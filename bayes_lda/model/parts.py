"""The model, with its priors scaled to one table. PyMC and the Gibbs sampler both read this."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.model.priors import LKJPrior
from bayes_lda.support.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class MeansPrior:
    """The prior on the class means, which are ``basis @ contrasts`` (eq. 5).

    The basis makes the contrasts' rows independent under the prior and the likelihood alike, and
    each is observed with covariance Sigma. ``graph.contrasts_prior`` is its PyMC term, and
    ``gibbs.means`` and ``gibbs.spread`` its steps.

    Attributes
    ----------
    basis : (classes, classes)
    location, scale : (classes, features)
        Of the contrasts' normal prior.
    pooled : (classes,)
        The contrasts whose scale is multiplied by the learned spread, tau.
    spread_rate : float
        ``tau**2`` is inverse gamma with shape 1 and this scale.
    on_axes : bool
        Whether the contrasts lie along the covariance prior's axes, or along the features.
    exchangeable : bool
        Whether the means scatter about one centre, or each about a stated place.
    """

    basis: Floats
    location: Floats
    scale: Floats
    pooled: Mask
    spread_rate: float
    on_axes: bool
    exchangeable: bool = True

    @cached_property
    def inverse_basis(self) -> Floats:
        return np.linalg.inv(self.basis)

    def sds(self, spread: Floats) -> Floats:
        """(draws, classes, features): the contrasts' prior sds, at each draw of tau."""
        return self.scale * np.where(self.pooled, spread[:, None], 1)[..., None]

    def log_density(self, contrasts: Floats) -> Floats:
        """For draws (draws, classes, features), with tau integrated out, up to a constant."""
        squares = np.square((contrasts - self.location) / self.scale).sum(axis=2) / 2
        shape = 1 + self.scale[self.pooled].size / 2
        pooled = shape * np.log(self.spread_rate + squares[:, self.pooled].sum(axis=1))
        return -squares[:, ~self.pooled].sum(axis=1) - pooled


@dataclass(frozen=True, eq=False)
class CovariancePrior:
    """The prior on ``Sigma = axes @ Omega @ axes.T``, in standard units (eq. 6).

    Omega has LKJ(eta) correlations, and variances that are Gamma(shape, rate). Shape 1/2 makes
    the sds half-normal. ``graph.CovarianceTerm`` is its PyMC term, and
    ``gibbs.covariance`` its steps.

    Attributes
    ----------
    eta : float
    shape, rate : (features,)
    axes, inverse_axes : (features, features)
    """

    eta: float
    shape: Floats
    rate: Floats
    axes: Floats
    inverse_axes: Floats

    @property
    def power(self) -> Floats:
        """The density is ``|Omega|^(eta - 1) prod_j Omega_jj^-power_j exp(-rate_j Omega_jj)``."""
        return self.eta + (len(self.rate) - 1) / 2 - self.shape

    def latent_rows(self, n: float) -> int:
        """How many rows short n is of the number that the sampler's Wishart draws need."""
        return max(math.ceil(2 * len(self.rate) + 2 * self.eta - n), 0)

    def rotate(self, moments: Moments) -> Moments:
        """Moments in standard units, as coordinates on the axes."""
        rotation = self.inverse_axes.T
        return Moments(moments.counts, moments.means @ rotation, moments.root @ rotation)

    def guess(self, rotated: Moments) -> tuple[Floats, float]:
        """An Omega near the posterior's, to start from, and how many rows it is worth."""
        p = rotated.n_features
        extra = p + 2 * self.eta if self.latent_rows(rotated.dof) else 0
        rows = rotated.dof + extra
        return (rotated.root.T @ rotated.root + extra * np.eye(p)) / rows, rows + 1


FEWEST_DEGREES, MOST_DEGREES = 3.0, 200.0
"""One over the Student degrees of freedom is uniform between one over these (eq. 22)."""


@dataclass(frozen=True, eq=False)
class Model:
    """The class densities and their priors. By default: normal classes with one covariance.

    Attributes
    ----------
    means : MeansPrior
    covariance : CovariancePrior
    stated : LKJPrior
        The user's prior, with the values chosen from the data filled in.
    class_dof : float or None
        Each class's covariance is ``InverseWishart(class_dof, class_dof * Sigma)`` (eq. 21); None
        if it is Sigma itself. ``graph.class_covariances_log_density`` is its PyMC term, and
        ``gibbs.classes`` its steps.
    student : bool
        ``graph.degrees_prior`` is the PyMC term for Student tails, and ``gibbs.tails`` their steps.
    ties : (classes, features) or None
        The scatter that tied values hide, in standard units (eq. 23). None if there is none.
    """

    means: MeansPrior
    covariance: CovariancePrior
    stated: LKJPrior
    class_dof: float | None = None
    student: bool = False
    ties: Floats | None = None

    @property
    def is_linear(self) -> bool:
        return self.class_dof is None and not self.student

    @property
    def tie_roots(self) -> Floats:
        """(classes, features, features): on the prior's axes, ``ties`` are ``root @ root.T``."""
        ties = np.zeros_like(self.means.scale) if self.ties is None else self.ties
        return self.covariance.inverse_axes * np.sqrt(ties)[:, None]

    @property
    def contrast_axes(self) -> Floats:
        """Takes the contrasts' coordinates to standard units, as ``contrasts @ contrast_axes``."""
        axes = self.covariance.axes
        return axes.T if self.means.on_axes else np.eye(len(axes))
