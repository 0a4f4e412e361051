"""The model as NUTS samples it, in coordinates where the posterior is nearly standard normal.

They come from the plug-in fit, and leave the model's density as it is. PyMC transforms would be
the usual way, but they cannot read ``pm.Data``. The Jacobians leave out constant terms.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_lda.data.training import Training
from bayes_lda.model import graph
from bayes_lda.model.arrays import RAGGED, class_scatters
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats


def preconditioners(training: Training, model: Model) -> dict[str, Floats]:
    """The arrays that ``whitened_model`` reads besides those of ``model_data``."""
    start = training.moments
    prior, rotated = model.means, model.covariance.rotate(start)
    guess, rows = model.covariance.guess(rotated)
    factor = np.linalg.cholesky(guess)
    means, noise = (rotated.means, factor)
    if not prior.on_axes:
        means, noise = start.means, model.covariance.axes @ factor
    axes, sds, _ = np.linalg.svd(noise / prior.scale[..., None])
    estimate = (np.linalg.solve(prior.basis, means) - prior.location) / prior.scale
    arrays = {
        "guess_factor": factor,
        "guess_step": np.array(1 / np.sqrt(rows)),
        "guess_axes": axes,
        "guess_variances": sds**2,
        "guess_contrasts": np.vecmat(estimate, axes),
    }
    if model.class_dof is not None:
        arrays["guess_scatters"] = class_scatters(training, model)
        arrays["guess_rows"] = start.counts + model.class_dof
    return arrays


def whitened_model(
    arrays: dict[str, np.ndarray], sd_dist: Any, unit: Floats, student: bool
) -> pm.Model:
    """The features' part of the model, with its means and factors on the prior's axes.

    The labels' part is independent of it, and its posterior is a Dirichlet that needs no sampler.
    """
    with pm.Model(check_bounds=False) as model:
        # Stating the lengths that never change removes their checks from the compiled code.
        data = {
            name: pm.Data(
                name, value, shape=(None, *value.shape[1:]) if name in RAGGED else value.shape
            )
            for name, value in arrays.items()
        }
        tau_squared = None
        if "spread_rate" in data:
            tau_squared = model.register_rv(graph.spread_prior(data), "tau_squared")
        contrasts, of_contrasts = _contrasts(data, tau_squared)
        factor, of_factor = _factor(data, graph.CovarianceTerm(data, sd_dist, unit))
        means = graph.class_means(data, contrasts)
        pm.Deterministic("means", means)
        pm.Deterministic("factor", factor)
        prior = of_contrasts + of_factor
        if "class_dof" in data:
            factor, of_classes = _class_factors(data, factor)
            pm.Deterministic("class_factors", factor)
            prior += of_classes
        degrees = model.register_rv(graph.degrees_prior(), "degrees") if student else None
        pm.Potential("prior", prior)
        for name, term in graph.likelihood_terms(data, means, factor, degrees).items():
            pm.Potential(name, term)
    return model


def _factor(data: graph.Data, prior: graph.CovarianceTerm) -> tuple[Any, Any]:
    """The guessed factor times a near-identity, and the log density of its free entries."""
    p, guess = prior.p, data["guess_factor"]
    free = pm.Flat("factor_whitened", shape=p * (p + 1) // 2) * data["guess_step"]
    steps = pt.zeros(p * p)[np.flatnonzero(np.tri(p))].inc(free).reshape((p, p))
    # An sd pressed against a bound moves far in its free coordinate. The diagonal then moves the
    # sds alone, so that it cannot drag the correlations along.
    stretch = 1 if prior.is_bounded else pt.exp(steps)
    factor = graph.product(guess, pt.where(np.eye(p, dtype=bool), stretch, steps))
    sds = pt.sqrt(pt.square(factor).sum(axis=1))
    correlation = factor / sds[:, None]
    log_jacobian = -(np.arange(1, p + 1) * pt.log(sds)).sum()
    if not prior.is_bounded:
        log_jacobian += 2 * (steps * np.eye(p)).sum()
        return factor, prior.log_density(sds, correlation) + log_jacobian
    log_jacobian -= pt.log(sds).sum()
    start = pt.sqrt(pt.square(guess).sum(axis=1))
    sds, of_bounds = prior.confine(pt.diag(steps) / data["guess_step"], start)
    log_density = prior.log_density(sds, correlation) + log_jacobian + of_bounds
    return sds[:, None] * correlation, log_density


def _class_factors(data: graph.Data, shared: Any) -> tuple[Any, Any]:
    """The classes' factors, and the log density of their free entries.

    They are steps from a guess that follows the shared factor as far as the pooling does.
    """
    n_classes, p = data["prior_scale"].type.shape
    rows = data["guess_rows"]
    scales = data["class_dof"] * graph.product(shared, shared.T) + data["guess_scatters"]
    guesses = pt.specify_shape(pt.linalg.cholesky(scales / rows[:, None, None]), (n_classes, p, p))
    free = pm.Flat("classes_whitened", shape=(n_classes, p * (p + 1) // 2))
    factors, log_jacobian = graph.factors_near(guesses, free / pt.sqrt(rows)[:, None])
    return factors, graph.class_covariances_log_density(data, shared, factors) + log_jacobian


def _contrasts(data: graph.Data, tau_squared: Any) -> tuple[Any, Any]:
    """The contrasts, from z-scores of their conditional given tau and the guessed covariance.

    Following tau centres them where the data are strong and not where the data are weak, so that
    no funnel forms. Also returns the z-scores' log density.
    """
    free = pm.Flat("contrasts_whitened", shape=data["prior_scale"].type.shape)
    variances = data["guess_variances"]
    scale = graph.contrast_scale(data, tau_squared)
    trust = 1 / (1 + variances * (data["prior_scale"] / scale) ** 2)
    sds = pt.sqrt(trust * variances)
    rotated = trust * data["guess_contrasts"] + sds * free
    offsets = (data["guess_axes"] * rotated[:, None, :]).sum(axis=2)
    contrasts = data["prior_location"] + data["prior_scale"] * offsets
    density = pm.logp(graph.contrasts_prior(data, tau_squared), contrasts, warn_rvs=False)
    return contrasts, density.sum() + pt.log(sds).sum()
