"""The model's densities, in PyMC. This is its definition: both samplers target their product.

Every function takes ``data``, the arrays of ``model_data`` as tensors. Factors are the Cholesky
factors of Omega or of the classes' matrices, on the covariance prior's axes.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayes_lda.model.parts import FEWEST_DEGREES, MOST_DEGREES

type Data = dict[str, Any]


def spread_prior(data: Data) -> Any:
    """Tau squared (eq. 5)."""
    return pm.InverseGamma.dist(alpha=1, beta=data["spread_rate"])


def contrast_scale(data: Data, tau_squared: Any) -> Any:
    """The contrasts' prior sds. ``tau_squared`` is None if the user stated them."""
    scale = data["prior_scale"]
    if tau_squared is None:
        return scale
    pooled = np.arange(scale.type.shape[0])[:, None] > 0
    return scale * pt.where(pooled, pt.sqrt(tau_squared), 1)


def contrasts_prior(data: Data, tau_squared: Any) -> Any:
    """The contrasts between the class means (eq. 5)."""
    shape = data["prior_scale"].type.shape
    return pm.Normal.dist(data["prior_location"], contrast_scale(data, tau_squared), shape=shape)


def class_means(data: Data, contrasts: Any) -> Any:
    """The class means, on the covariance prior's axes."""
    means = product(data["basis"], contrasts)
    return product(means, data["inverse_axes"].T) if "inverse_axes" in data else means


class CovarianceTerm:
    """The prior on Omega: its sds, and the Cholesky factor of its correlations (eq. 6).

    ``sd_dist`` is the user's own prior on the sds, which are then in their ``unit``.
    """

    def __init__(self, data: Data, sd_dist: Any, unit: np.ndarray) -> None:
        p = self.p = len(unit)
        self.unit = unit
        self.own_sds: Any = None
        self.bounds: Any = None
        if sd_dist is None:
            self.variances = pm.Gamma.dist(data["variance_shape"], data["variance_rate"], shape=p)
        else:
            self.own_sds = change_dist_size(_checked(sd_dist, p), (p,))
            # PyMC knows each distribution's support through the transform that it would give it.
            with pm.Model(model=None) as scratch:
                registered = scratch.register_rv(change_dist_size(sd_dist, (p,)), "sds")
            transform = scratch.rvs_to_transforms[registered]
            self.bounds = None if transform is pm.distributions.transforms.log else transform
        self.correlation = pm.LKJCorr.dist(n=p, eta=data["eta"]) if p > 1 else None

    @property
    def is_bounded(self) -> bool:
        return self.bounds is not None

    def random_factor(self) -> Any:
        sds = pt.sqrt(self.variances) if self.own_sds is None else self.own_sds / self.unit
        return sds[:, None] * (1 if self.correlation is None else self.correlation)

    def log_density(self, sds: Any, correlation: Any) -> Any:
        """Over the sds, and the entries of ``correlation`` below its diagonal."""
        if self.own_sds is None:
            of_sds = pm.logp(self.variances, sds**2, warn_rvs=False) + pt.log(2 * sds)
        else:
            of_sds = pm.logp(self.own_sds, sds * self.unit, warn_rvs=False) + np.log(self.unit)
        if self.correlation is None:
            return of_sds.sum()
        return of_sds.sum() + pm.logp(self.correlation, correlation, warn_rvs=False)

    def confine(self, log_steps: Any, start: Any) -> tuple[Any, Any]:
        """Take any ``log_steps`` from the sds ``start`` to sds that the prior allows.

        Also returns the log Jacobian, up to a constant. Without bounds, the sds are
        ``start * exp(log_steps)``.
        """
        if self.bounds is None:
            return start * pt.exp(log_steps), log_steps.sum()
        inputs = self.own_sds.owner.inputs
        free = self._origin(start) + log_steps
        sds = self.bounds.backward(free, *inputs) / self.unit
        return sds, (self.bounds.log_jac_det(free, *inputs) - np.log(self.unit)).sum()

    def release(self, sds: Any, start: Any) -> Any:
        """The inverse of ``confine``."""
        if self.bounds is None:
            return pt.log(sds / start)
        free = self.bounds.forward(sds * self.unit, *self.own_sds.owner.inputs)
        return free - self._origin(start)

    def _origin(self, start: Any) -> Any:
        origin = self.bounds.forward(start * self.unit, *self.own_sds.owner.inputs)
        return pt.where(pt.isnan(origin) | pt.isinf(origin), 0, origin)  # start is out of bounds


def degrees_prior() -> Any:
    """The Student degrees of freedom, whose inverse is uniform (eq. 22)."""
    return pm.Truncated.dist(pm.Pareto.dist(1, FEWEST_DEGREES), FEWEST_DEGREES, MOST_DEGREES)


def class_covariances_log_density(data: Data, shared: Any, factors: Any) -> Any:
    """The inverse-Wishart density of the classes' matrices, about the shared one (eq. 21)."""
    dof, (n_classes, p) = data["class_dof"], data["prior_scale"].type.shape
    squares = pt.square(pt.linalg.solve_triangular(factors, shared, lower=True)).sum()
    normaliser = p * dof / 2 * pt.log(dof / 2) - pt.gammaln((dof - np.arange(p)) / 2).sum()
    normaliser += dof * log_diagonal(shared).sum() - p * (p - 1) / 4 * np.log(np.pi)
    return n_classes * normaliser - (dof + p + 1) * log_diagonal(factors).sum() - dof * squares / 2


def factors_near(guesses: Any, steps: Any) -> tuple[Any, Any]:
    """The classes' factors, from free ``steps`` (classes, entries) that are 0 at ``guesses``.

    Also returns the log Jacobian from the steps to the matrices.
    """
    n_classes, p, _ = guesses.type.shape
    lower = pt.zeros((n_classes, p * p))[:, np.flatnonzero(np.tri(p))].inc(steps)
    lower = lower.reshape((n_classes, p, p))
    factors = guesses @ pt.where(np.eye(p, dtype=bool), pt.exp(lower), lower)
    of_steps = (lower * np.diag(p + 1.0 - np.arange(p))).sum() + n_classes * p * np.log(2)
    return factors, of_steps + (p + 1) * log_diagonal(guesses).sum()


def likelihood_terms(data: Data, means: Any, factors: Any, degrees: Any) -> dict[str, Any]:
    """The log density of all that ``data`` hold of the features, up to a constant.

    ``factors`` is the shared one, or a stack of the classes'. ``degrees`` is None for normal tails.
    """
    terms = {}
    if "counts" in data:
        terms["features"] = moments_log_likelihood(data, means, factors)
    if "row_values" in data:
        name = "incomplete" if "axes" in data else "features"
        terms[name] = rows_log_likelihood(data, means, factors, degrees)
    if "tie_roots" in data:  # eq. 23
        white = pt.linalg.solve_triangular(factors, data["tie_roots"], lower=True)
        terms["ties"] = -pt.square(white).sum() / 2
    return terms


def moments_log_likelihood(data: Data, means: Any, factor: Any) -> Any:
    """Eq. 1: the complete rows' log density, up to a constant, whatever their number."""
    offsets = pt.sqrt(data["counts"])[:, None] * (data["class_means"] - means)
    # Joining the offsets themselves would compile a second later, for the sake of the gradient.
    n_classes, p = data["prior_scale"].type.shape
    residuals = pt.concatenate([np.zeros((n_classes, p)), data["scatter_root"]])
    residuals = residuals[:n_classes].set(offsets)
    squares = pt.square(pt.linalg.solve_triangular(factor, residuals.T, lower=True)).sum()
    return -squares / 2 - data["counts"].sum() * log_diagonal(factor).sum()


def rows_log_likelihood(data: Data, means: Any, factors: Any, degrees: Any) -> Any:
    """The marginal log density of rows' observed cells."""
    group, counts = data["row_group"], data["row_counts"]
    p = data["prior_scale"].type.shape[1]
    if "axes" in data:
        means = means @ data["axes"].T
        factors = data["axes"] @ factors
        matrices = factors @ factors.mT
        matrices = matrices[data["group_class"]] if "group_class" in data else matrices
        # Putting the identity in place of the missing block gives every group one shape.
        observed = data["group_observed"]
        blank = np.eye(p) * (1 - observed)[:, None]
        factors = pt.linalg.cholesky(matrices * observed[:, None] * observed[:, :, None] + blank)
        seen = observed[group]
    else:
        factors, seen = pt.atleast_Nd(factors, n=3), pt.ones((1, p))
    residuals = (data["row_values"] - data["row_design"] @ means) * seen
    whiteners = pt.linalg.solve_triangular(factors, np.eye(p), lower=True)
    squares = pt.square((whiteners[group] * residuals[:, None]).sum(axis=2)).sum(axis=1)
    of_scale = -(counts * log_diagonal(factors).sum(axis=1)[group]).sum()
    if degrees is None:
        return of_scale - squares.sum() / 2
    sizes = seen.sum(axis=1)
    density = pt.gammaln((degrees + sizes) / 2) - pt.gammaln(degrees / 2)
    density -= sizes / 2 * pt.log(degrees)
    density -= (degrees + sizes) / 2 * pt.log1p(squares / counts / degrees)
    return of_scale + (counts * density).sum()


def log_diagonal(matrices: Any) -> Any:
    return pt.log(pt.diagonal(matrices, axis1=-2, axis2=-1))


def product(left: Any, right: Any) -> Any:
    """A matrix product as a sum, which compiles seconds sooner than a call to BLAS."""
    return (left[:, :, None] * right).sum(axis=1)


def _checked(sd_dist: Any, n_features: int) -> Any:
    if not (isinstance(sd_dist, pt.TensorVariable) and sd_dist.owner and sd_dist.ndim <= 1):
        raise ValueError(
            "sd_dist must be a scalar or vector PyMC distribution, such as pm.Exponential.dist(1); "
            f"got {sd_dist!r}. A loaded fit keeps only its description."
        )
    if sd_dist.ndim and (length := int(sd_dist.shape[0].eval(mode="FAST_COMPILE"))) != n_features:
        raise ValueError(f"sd_dist has {length} entries, but {n_features} features are fitted.")
    return sd_dist


def sd_log_density(sd_dist: Any, sds: np.ndarray) -> np.ndarray:
    """The user's prior at each draw of the sds (draws, features)."""
    return pm.logp(sd_dist, sds).eval(mode="FAST_COMPILE").sum(axis=1)
