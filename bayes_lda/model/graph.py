"""The model, in PyMC. This is its definition: both samplers target this density."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayes_lda.data.training import Training
from bayes_lda.model.preconditioning import declare_whitened, product
from bayes_lda.model.scaling import Model
from bayes_lda.support.arrays import Floats, Indices, group_by_pattern, triangular_root

_RAGGED = {"gap_design", "gap_values", "gap_pattern", "pattern_observed", "pattern_counts"}


@dataclass(frozen=True)
class _Parameters:
    """The model's tensors, in standard units."""

    data: dict[str, Any]
    means: Any
    factor: Any


def model_data(training: Training, model: Model) -> dict[str, np.ndarray]:
    """All that differs between two data sets of one shape, so that one compiled model serves."""
    moments, prior, unit = training.table.complete, model.means, training.units.scale
    data: dict[str, np.ndarray] = {
        "counts": moments.counts,
        "class_means": moments.means,
        "scatter_root": triangular_root(moments.root, np.zeros((moments.n_features,) * 2)),
        "unit": unit,
        "sd_scale": unit / np.sqrt(2 * model.covariance.rate),
        "basis": prior.basis,
        "prior_location": prior.location,
        "prior_scale": prior.scale,
    }
    if moments.n_features > 1:
        data["eta"] = np.array(model.covariance.eta)
    if prior.pooled.any():
        data["spread_rate"] = np.array(prior.spread_rate)
    if len(gaps := training.table.incomplete):
        patterns = group_by_pattern(gaps.missing)
        gaps = gaps[np.concatenate(patterns)]
        sizes = [len(rows) for rows in patterns]
        pattern = np.repeat(np.arange(len(sizes)), sizes)
        data |= {
            "gap_design": gaps.design,
            "gap_values": np.nan_to_num(gaps.values),
            "gap_pattern": pattern,
            "pattern_observed": 1.0 * ~gaps.missing[np.cumsum(sizes) - 1],
            "pattern_counts": np.bincount(pattern, gaps.counts),
        }
    return data


def sampling_model(data: dict[str, np.ndarray], sd_dist: Any) -> pm.Model:
    """The features' part of the moments form, in whitened coordinates.

    ``data`` includes the ``preconditioners``. The labels' part is independent of this one, and its
    posterior is a Dirichlet that needs no sampler.
    """
    with pm.Model(check_bounds=False) as model:
        parameters = _priors(data, sd_dist, declare_whitened)
        _moments_likelihood(parameters)
        pm.Deterministic("means", parameters.means)
        pm.Deterministic("factor", parameters.factor)
    return model


def labelled_model(
    data: dict[str, np.ndarray],
    sd_dist: Any,
    training: Training,
    proportions: Floats | None,
    rows: tuple[Floats, Indices] | None,
) -> pm.Model:
    """The model with ``pi``, ``mu`` and ``Sigma`` in the user's units; its row form if ``rows``."""
    units, names = training.units, training.names
    coords = {"class": training.classes.tolist(), "feature": names, "feature_bis": names}
    with pm.Model(coords=coords) as model:
        if proportions is None:
            pi = pm.Dirichlet("pi", np.ones(len(training.classes)), dims="class")
        else:
            pi = pm.Deterministic("pi", pt.as_tensor(proportions), dims="class")
        parameters = _priors(data, sd_dist, _declare_plainly)
        mu = units.centre + units.scale * parameters.means
        mu = pm.Deterministic("mu", mu, dims=("class", "feature"))
        factor = units.scale[:, None] * parameters.factor
        pm.Deterministic("Sigma", factor @ factor.T, dims=("feature", "feature_bis"))
        if rows is None:
            pm.Potential("labels", (training.moments.counts * pt.log(pi)).sum())
            _moments_likelihood(parameters)
        else:
            X, codes = rows[0][:, units.kept].astype(float), rows[1].astype(int)
            complete = np.flatnonzero(~np.isnan(X).any(axis=1))
            y = pm.Categorical("y", p=pi, observed=codes)
            if len(complete):
                pm.MvNormal("x", mu=mu[y[complete]], chol=factor, observed=X[complete])
            _gaps_likelihood(parameters)
    return model


def _priors(
    arrays: dict[str, np.ndarray],
    sd_dist: Any,
    declare: Callable[[dict[str, Any], dict[str, Any]], dict[str, Any]],
) -> _Parameters:
    """Eq. 5 and 6."""
    # Stating the lengths that never change removes their checks from the compiled code.
    data = {
        name: pm.Data(
            name, value, shape=(None, *value.shape[1:]) if name in _RAGGED else value.shape
        )
        for name, value in arrays.items()
    }
    n_classes, p = arrays["prior_scale"].shape
    _check_sd_dist(sd_dist, p)
    scale = data["prior_scale"]
    if "spread_rate" in data:
        tau = pt.sqrt(pm.InverseGamma("tau_squared", alpha=1, beta=data["spread_rate"]))
        scale = scale * pt.where(np.arange(n_classes)[:, None] > 0, tau, 1)
    sds = pm.HalfNormal.dist(data["sd_scale"]) if sd_dist is None else sd_dist
    priors = {
        "contrasts": pm.Normal.dist(data["prior_location"], scale, shape=(n_classes, p)),
        "sigma": change_dist_size(sds, (p,)),
    }
    if p > 1:
        priors["correlation"] = pm.LKJCorr.dist(n=p, eta=data["eta"])  # its Cholesky factor
    values = declare(priors, data)
    factor = (values["sigma"] / data["unit"])[:, None] * values.get("correlation", 1)
    return _Parameters(data, product(data["basis"], values["contrasts"]), factor)


def _declare_plainly(priors: dict[str, Any], _: dict[str, Any]) -> dict[str, Any]:
    model, dims = pm.modelcontext(None), {"sigma": ("feature",)}
    return {name: model.register_rv(rv, name, dims=dims.get(name)) for name, rv in priors.items()}


def _moments_likelihood(parameters: _Parameters) -> None:
    """Eq. 1: the rows' log density, up to a constant, whatever their number."""
    data, factor = parameters.data, parameters.factor
    offsets = pt.sqrt(data["counts"])[:, None] * (data["class_means"] - parameters.means)
    residuals = pt.concatenate([offsets, data["scatter_root"]])
    squares = pt.square(pt.linalg.solve_triangular(factor, residuals.T, lower=True)).sum()
    pm.Potential("features", -squares / 2 - data["counts"].sum() * pt.log(pt.diag(factor)).sum())
    _gaps_likelihood(parameters)


def _gaps_likelihood(parameters: _Parameters) -> None:
    """The marginal density of the incomplete rows' observed cells."""
    data = parameters.data
    if "gap_values" not in data:
        return
    # Putting the identity in place of the missing block gives every pattern one shape.
    seen, covariance = data["pattern_observed"], parameters.factor @ parameters.factor.T
    blank = pt.eye(seen.shape[1]) * (1 - seen)[:, None]
    factors = pt.linalg.cholesky(covariance * seen[:, None] * seen[:, :, None] + blank)
    pattern = data["gap_pattern"]
    residuals = (data["gap_values"] - data["gap_design"] @ parameters.means) * seen[pattern]
    white = pt.linalg.solve_triangular(factors[pattern], residuals, lower=True, b_ndim=1)
    log_sds = pt.log(pt.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    pm.Potential(
        "incomplete", -pt.square(white).sum() / 2 - (data["pattern_counts"] * log_sds).sum()
    )


def _check_sd_dist(sd_dist: Any, n_features: int) -> None:
    if sd_dist is None:
        return
    if not (isinstance(sd_dist, pt.TensorVariable) and sd_dist.owner and sd_dist.ndim <= 1):
        raise ValueError(
            "sd_dist must be a scalar or vector PyMC distribution, such as pm.Exponential.dist(1); "
            f"got {sd_dist!r}. A loaded fit keeps only its description."
        )
    if sd_dist.ndim and (length := int(sd_dist.shape[0].eval(mode="FAST_COMPILE"))) != n_features:
        raise ValueError(f"sd_dist has {length} entries, but {n_features} features are fitted.")


def sd_log_density(sd_dist: Any, sds: Floats) -> Floats:
    """The user's prior at each draw of the sds (draws, features)."""
    return pm.logp(sd_dist, sds).eval(mode="FAST_COMPILE").sum(axis=1)
