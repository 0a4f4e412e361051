"""The model's densities, in PyMC. This is its definition: both samplers target their product.

Every function takes ``data``, the arrays of ``model_data`` as tensors. Factors are the Cholesky
factors of Omega, on the covariance prior's axes.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayes_lda.data.training import Training
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import group_by_pattern, triangular_root

type Data = dict[str, Any]

RAGGED = {"gap_design", "gap_values", "gap_pattern", "pattern_observed", "pattern_counts"}
"""The arrays whose first axis differs in length between tables of one shape."""


def model_data(training: Training, model: Model) -> dict[str, np.ndarray]:
    """All that differs between two tables of one shape, so that one compiled model serves."""
    means, covariance = model.means, model.covariance
    moments = covariance.rotate(training.table.complete)
    p = len(training.names)
    data: dict[str, np.ndarray] = {
        "counts": moments.counts,
        "class_means": moments.means,
        "scatter_root": triangular_root(moments.root, np.zeros((p, p))),
        "basis": means.basis,
        "prior_location": means.location,
        "prior_scale": means.scale,
    }
    if model.stated.sd_dist is None:
        data |= {"variance_shape": covariance.shape, "variance_rate": covariance.rate}
    if p > 1:
        data["eta"] = np.array(covariance.eta)
    if means.on_axes:
        data["spread_rate"] = np.array(means.spread_rate)
    else:
        data["inverse_axes"] = covariance.inverse_axes
    if training.table.has_gaps:
        patterns = group_by_pattern(training.table.incomplete.missing)
        gaps = training.table.incomplete[np.concatenate(patterns)]
        sizes = [len(rows) for rows in patterns]
        pattern = np.repeat(np.arange(len(sizes)), sizes)
        data |= {
            "axes": covariance.axes,
            "gap_design": gaps.design,
            "gap_values": np.nan_to_num(gaps.values),
            "gap_pattern": pattern,
            "pattern_observed": 1.0 * ~gaps.missing[np.cumsum(sizes) - 1],
            "pattern_counts": np.bincount(pattern, gaps.counts),
        }
    return data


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
        return self.bounds.forward(sds * self.unit, *self.own_sds.owner.inputs) - self._origin(
            start
        )

    def _origin(self, start: Any) -> Any:
        origin = self.bounds.forward(start * self.unit, *self.own_sds.owner.inputs)
        return pt.where(pt.isnan(origin) | pt.isinf(origin), 0, origin)  # start is out of bounds


def moments_log_likelihood(data: Data, means: Any, factor: Any) -> Any:
    """Eq. 1: the complete rows' log density, up to a constant, whatever their number."""
    offsets = pt.sqrt(data["counts"])[:, None] * (data["class_means"] - means)
    residuals = pt.concatenate([offsets, data["scatter_root"]])
    squares = pt.square(pt.linalg.solve_triangular(factor, residuals.T, lower=True)).sum()
    return -squares / 2 - data["counts"].sum() * pt.log(pt.diag(factor)).sum()


def gaps_log_likelihood(data: Data, means: Any, factor: Any) -> Any:
    """The marginal log density of the incomplete rows' observed cells."""
    means = means @ data["axes"].T
    factor = data["axes"] @ factor
    # Putting the identity in place of the missing block gives every pattern one shape.
    seen = data["pattern_observed"]
    pattern = data["gap_pattern"]
    blank = pt.eye(seen.shape[1]) * (1 - seen)[:, None]
    factors = pt.linalg.cholesky(factor @ factor.T * seen[:, None] * seen[:, :, None] + blank)
    residuals = (data["gap_values"] - data["gap_design"] @ means) * seen[pattern]
    white = pt.linalg.solve_triangular(factors[pattern], residuals, lower=True, b_ndim=1)
    log_sds = pt.log(pt.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    return -pt.square(white).sum() / 2 - (data["pattern_counts"] * log_sds).sum()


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
