"""Changes of variable that make the posterior nearly standard normal for NUTS.

They come from the plug-in fit, and leave the model's density as it is.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_lda.data.moments import Moments
from bayes_lda.model.scaling import Model
from bayes_lda.support.arrays import Floats


def preconditioners(start: Moments, model: Model) -> dict[str, Floats]:
    """The arrays that ``declare_whitened`` reads."""
    prior = model.means
    guess, rows = model.covariance.guess(start)
    factor = np.linalg.cholesky(guess)
    axes, sds, _ = np.linalg.svd(factor / prior.scale[..., None])
    estimate = (np.linalg.solve(prior.basis, start.means) - prior.location) / prior.scale
    return {
        "guess_factor": factor,
        "guess_step": np.array(1 / np.sqrt(rows)),
        "guess_axes": axes,
        "guess_variances": sds**2,
        "guess_contrasts": np.vecmat(estimate, axes),
    }


def declare_whitened(priors: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    """Add variables with these ``priors`` to the model, to be sampled in whitened coordinates.

    PyMC transforms would be the usual way, but they cannot read ``pm.Data``. The Jacobians leave
    out terms that do not depend on the parameters.
    """
    contrasts, of_contrasts = _contrasts(priors["contrasts"], data)
    sds, correlation, of_factor = _factor(data)
    values = {"contrasts": contrasts, "sigma": sds * data["unit"], "correlation": correlation}
    densities = (
        pm.logp(prior, values[name], warn_rvs=False).sum() for name, prior in priors.items()
    )
    pm.Potential("prior", sum(densities) + of_contrasts + of_factor)
    return {name: values[name] for name in priors}


def product(left: Any, right: Any) -> Any:
    """A matrix product as a sum, which compiles seconds sooner than a call to BLAS."""
    return (left[:, :, None] * right).sum(axis=1)


def _factor(data: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The sds and the correlations' factor, from the guessed factor times a near-identity."""
    (p,) = data["unit"].type.shape
    free = pm.Flat("factor_whitened", shape=p * (p + 1) // 2) * data["guess_step"]
    steps = pt.zeros(p * p)[np.flatnonzero(np.tri(p))].inc(free).reshape((p, p))
    factor = product(data["guess_factor"], pt.where(np.eye(p, dtype=bool), pt.exp(steps), steps))
    sds = pt.sqrt(pt.square(factor).sum(axis=1))
    log_jacobian = 2 * (steps * np.eye(p)).sum() - (np.arange(1, p + 1) * pt.log(sds)).sum()
    return sds, factor / sds[:, None], log_jacobian


def _contrasts(prior: Any, data: dict[str, Any]) -> tuple[Any, Any]:
    """The contrasts, from z-scores of their conditional given tau and the guessed covariance.

    Following tau centres them where the data are strong and not where the data are weak, so that
    no funnel forms.
    """
    free = pm.Flat("contrasts_whitened", shape=data["prior_scale"].type.shape)
    variances, (location, scale) = data["guess_variances"], prior.owner.inputs[-2:]
    trust = 1 / (1 + variances * (data["prior_scale"] / scale) ** 2)
    sds = pt.sqrt(trust * variances)
    rotated = trust * data["guess_contrasts"] + sds * free
    offsets = (data["guess_axes"] * rotated[:, None, :]).sum(axis=2)
    return location + data["prior_scale"] * offsets, pt.log(sds).sum()
