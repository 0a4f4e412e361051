"""The model as users get it, whose free variables are ``pi``, ``mu`` and ``Sigma``.

Those are the variables of ``idata_``, so PyMC's own functions can take a fit's draws.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCorrTransform, Transform
from scipy.special import gammaln

from bayes_lda.data.training import Training
from bayes_lda.model import graph
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats, Indices

_MATRIX = ("feature", "feature_bis")


def labelled_model(
    training: Training,
    model: Model,
    proportions: Floats | None,
    rows: tuple[Floats, Indices] | None,
) -> pm.Model:
    """The model in the user's units and names; its row form if ``rows`` are given."""
    data = {name: pt.constant(value) for name, value in graph.model_data(training, model).items()}
    class_means = _Means(training, model, data)
    covariance = _Covariance(training, model, data)
    coords = {"class": training.classes.tolist()} | dict.fromkeys(_MATRIX, training.names)
    with pm.Model(coords=coords) as labelled:
        if proportions is None:
            pi = pm.Dirichlet("pi", np.ones(len(training.classes)), dims="class")
        else:
            pi = pm.Deterministic("pi", pt.as_tensor(proportions), dims="class")
        mu = class_means.declare("mu", ("class", "feature"))
        Sigma = covariance.declare("Sigma", _MATRIX)
        pm.Deterministic("sigma", pt.sqrt(pt.diag(Sigma)), dims="feature")

        means = graph.class_means(data, class_means.forward(mu))
        factor = covariance.factor(Sigma)
        if rows is None:
            pm.Potential("labels", (training.moments.counts * pt.log(pi)).sum())
            pm.Potential("features", graph.moments_log_likelihood(data, means, factor))
        else:
            X = rows[0][:, training.units.kept].astype(float)
            codes = rows[1].astype(int)
            complete = ~np.isnan(X).any(axis=1)
            pm.Categorical("y", p=pi, observed=codes)
            if complete.any():
                pm.MvNormal("x", mu=mu[codes[complete]], cov=Sigma, observed=X[complete])
        if training.table.has_gaps:
            pm.Potential("incomplete", graph.gaps_log_likelihood(data, means, factor))
    return labelled


class _Parameter(Transform):
    """A matrix parameter: its prior, and the transform in which NUTS can sample it."""

    name = "standard"  # PyMC splits value variables' names at underscores
    start: Floats

    def random(self) -> Any:
        raise NotImplementedError

    def log_density(self, value: Any) -> Any:
        raise NotImplementedError

    def declare(self, name: str, dims: tuple[str, str]) -> Any:
        return pm.CustomDist(
            name,
            dist=lambda size: pt.specify_shape(self.random(), self.start.shape),
            logp=self.log_density,
            support_point=lambda rv, size: self.backward(self.origin()),
            signature="->(a,b)",
            default_transform=self,
            dims=dims,
        )

    def origin(self) -> Any:
        return self.forward(pt.as_tensor(self.start))


class _Means(_Parameter):
    """The class means, sampled as their contrasts. Tau is integrated out."""

    ndim_supp = 2

    def __init__(self, training: Training, model: Model, data: graph.Data) -> None:
        self.prior, self.data, self.centre = model.means, data, training.units.centre
        self.axes = model.contrast_axes * training.units.scale
        self.start = training.units.restore(training.moments.means)

    def backward(self, contrasts: Any, *_: Any) -> Any:
        return self.centre + self.prior.basis @ contrasts @ self.axes

    def forward(self, mu: Any, *_: Any) -> Any:
        return np.linalg.inv(self.prior.basis) @ (mu - self.centre) @ np.linalg.inv(self.axes)

    def log_jac_det(self, *_: Any) -> Any:
        n_classes, p = self.start.shape
        of_basis, of_axes = (np.linalg.slogdet(part)[1] for part in (self.prior.basis, self.axes))
        return pt.constant(p * of_basis + n_classes * of_axes)

    def random(self) -> Any:
        tau_squared = graph.spread_prior(self.data) if self.prior.on_axes else None
        return self.backward(graph.contrasts_prior(self.data, tau_squared))

    def log_density(self, value: Any) -> Any:
        prior, contrasts = self.prior, self.forward(value)
        densities = pm.logp(graph.contrasts_prior(self.data, None), contrasts)
        density = densities[~prior.pooled].sum() - self.log_jac_det()
        if not prior.on_axes:
            return density
        # With tau integrated out, the pooled contrasts are a Student t of 2 degrees of freedom.
        scale = prior.scale[1:]
        half = prior.scale[1:].size / 2
        squares = pt.square(contrasts[1:] / scale).sum() / 2
        normaliser = gammaln(1 + half) - half * np.log(2 * np.pi) - np.log(scale).sum()
        normaliser += np.log(prior.spread_rate)
        return density + normaliser - (1 + half) * pt.log(prior.spread_rate + squares)


class _Covariance(_Parameter):
    """The covariance, sampled as Omega's log sds followed by its unconstrained correlations."""

    ndim_supp = 1

    def __init__(self, training: Training, model: Model, data: graph.Data) -> None:
        scale = training.units.scale
        self.prior = graph.CovarianceTerm(data, model.stated.sd_dist, scale)
        self.axes = scale[:, None] * model.covariance.axes
        self.inverse_axes = model.covariance.inverse_axes / scale
        self.correlations = CholeskyCorrTransform(len(scale))
        self.start = self.axes @ self.axes.T

    def origin(self) -> Any:
        return pt.zeros(self.prior.p * (self.prior.p + 1) // 2)

    def factor(self, Sigma: Any) -> Any:
        return pt.linalg.cholesky(self.inverse_axes @ Sigma @ self.inverse_axes.T)

    def backward(self, free: Any, *_: Any) -> Any:
        sds, correlation, _of_free = self._parts(free)
        return self._matrix(sds[:, None] * correlation)

    def forward(self, Sigma: Any, *_: Any) -> Any:
        sds, correlation = self._split(Sigma)
        log_steps = self.prior.release(sds, pt.ones(self.prior.p))
        if self.prior.p == 1:
            return log_steps
        return pt.concatenate([log_steps, self.correlations.forward(correlation)])

    def log_jac_det(self, free: Any, *_: Any) -> Any:
        sds, correlation, of_free = self._parts(free)
        return of_free + self._log_jacobian(sds, correlation)

    def random(self) -> Any:
        return self._matrix(self.prior.random_factor())

    def log_density(self, value: Any) -> Any:
        sds, correlation = self._split(value)
        return self.prior.log_density(sds, correlation) - self._log_jacobian(sds, correlation)

    def _matrix(self, factor: Any) -> Any:
        return (self.axes @ factor) @ (self.axes @ factor).T

    def _split(self, Sigma: Any) -> tuple[Any, Any]:
        factor = self.factor(Sigma)
        sds = pt.sqrt(pt.square(factor).sum(axis=1))
        return sds, factor / sds[:, None]

    def _parts(self, free: Any) -> tuple[Any, Any, Any]:
        p = self.prior.p
        sds, of_sds = self.prior.confine(free[:p], pt.ones(p))
        if p == 1:
            return sds, pt.ones((1, 1)), of_sds
        of_correlation = self.correlations.log_jac_det(free[p:])
        return sds, self.correlations.backward(free[p:]), of_sds + of_correlation

    def _log_jacobian(self, sds: Any, correlation: Any) -> Any:
        """From the sds and the correlations' factor to Sigma."""
        p = self.prior.p
        of_correlation = (np.arange(p)[::-1] * pt.log(pt.diag(correlation))).sum()
        constant = p * np.log(2) + (p + 1) * np.linalg.slogdet(self.axes)[1]
        return p * pt.log(sds).sum() + of_correlation + constant
