"""The model as users get it, whose free variables are those of ``idata_``.

So PyMC's own functions can take a fit's draws.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCorrTransform, Transform
from scipy.special import gammaln

from bayes_lda.data.training import Training
from bayes_lda.draws.base import MATRIX
from bayes_lda.model import graph
from bayes_lda.model.arrays import class_scatters, model_data
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats, Indices


def labelled_model(
    training: Training,
    model: Model,
    proportions: Floats | None,
    rows: tuple[Floats, Indices] | None,
) -> pm.Model:
    """The model in the user's units and names; its row form if ``rows`` are given."""
    arrays = model_data(training, model, complete=rows is None)
    data = {name: pt.constant(value) for name, value in arrays.items()}
    class_means = _Means(training, model, data)
    covariance = _Covariance(training, model, data)
    coords = {"class": training.classes.tolist()} | dict.fromkeys(MATRIX, training.names)
    with pm.Model(coords=coords) as labelled:
        if proportions is None:
            pi = pm.Dirichlet("pi", np.ones(len(training.classes)), dims="class")
        else:
            pi = pm.Deterministic("pi", pt.as_tensor(proportions), dims="class")
        mu = class_means.declare("mu", ("class", "feature"))
        if model.class_dof is None:
            dims: tuple[str, ...] = ("feature",)
            Sigma = covariance.declare("Sigma", MATRIX)
        else:
            dims = ("class", "feature")
            shared = covariance.declare("Sigma_shared", MATRIX)
            by_class = _ClassCovariances(training, model, data, covariance)
            Sigma = by_class.declare("Sigma", ("class", *MATRIX), shared)
        pm.Deterministic("sigma", pt.sqrt(pt.diagonal(Sigma, axis1=-2, axis2=-1)), dims=dims)
        degrees = None
        if model.student:
            degrees = labelled.register_rv(graph.degrees_prior(), "degrees_of_freedom")

        if rows is None:
            pm.Potential("labels", (training.moments.counts * pt.log(pi)).sum())
        else:
            pm.Categorical("y", p=pi, observed=rows[1].astype(int))
            _observe(rows[0][:, training.units.kept].astype(float), rows[1], mu, Sigma, degrees)
        means = graph.class_means(data, class_means.forward(mu))
        terms = graph.likelihood_terms(data, means, covariance.factor(Sigma), degrees)
        for name, term in terms.items():
            pm.Potential(name, term)
    return labelled


def _observe(X: Floats, codes: Indices, mu: Any, Sigma: Any, degrees: Any) -> None:
    """Declare the complete rows, each in its own class."""
    complete = ~np.isnan(X).any(axis=1)
    if not complete.any():
        return
    own = codes[complete].astype(int)
    scale = Sigma[own] if Sigma.ndim == 3 else Sigma
    if degrees is None:
        pm.MvNormal("x", mu=mu[own], cov=scale, observed=X[complete])
    else:
        pm.MvStudentT("x", nu=degrees, mu=mu[own], scale=scale, observed=X[complete])


class _Parameter(Transform):
    """A matrix parameter: its prior, and the transform in which NUTS can sample it."""

    name = "standard"  # PyMC splits value variables' names at underscores
    start: Floats

    def random(self, *parents: Any) -> Any:
        raise NotImplementedError

    def log_density(self, value: Any, *parents: Any) -> Any:
        raise NotImplementedError

    def declare(self, name: str, dims: tuple[str, ...], *parents: Any) -> Any:
        """``parents`` are the matrices on which its prior depends."""
        shape = ",".join("kab"[-len(dims) :])
        return pm.CustomDist(
            name,
            *parents,
            dist=lambda *inputs: pt.specify_shape(self.random(*inputs[:-1]), self.start.shape),
            logp=self.log_density,
            support_point=lambda *_: self.backward(self.origin()),
            signature="(a,b)" * len(parents) + f"->({shape})",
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

    def random(self, *_: Any) -> Any:
        tau_squared = graph.spread_prior(self.data) if self.prior.on_axes else None
        return self.backward(graph.contrasts_prior(self.data, tau_squared))

    def log_density(self, value: Any, *_: Any) -> Any:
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
        return self.matrix(sds[:, None] * correlation)

    def forward(self, Sigma: Any, *_: Any) -> Any:
        sds, correlation = self._split(Sigma)
        log_steps = self.prior.release(sds, pt.ones(self.prior.p))
        if self.prior.p == 1:
            return log_steps
        return pt.concatenate([log_steps, self.correlations.forward(correlation)])

    def log_jac_det(self, free: Any, *_: Any) -> Any:
        sds, correlation, of_free = self._parts(free)
        return of_free + self._log_jacobian(sds, correlation)

    def random(self, *_: Any) -> Any:
        return self.matrix(self.prior.random_factor())

    def log_density(self, value: Any, *_: Any) -> Any:
        sds, correlation = self._split(value)
        return self.prior.log_density(sds, correlation) - self._log_jacobian(sds, correlation)

    def matrix(self, factor: Any) -> Any:
        return (self.axes @ factor) @ (self.axes @ factor).mT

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


class _ClassCovariances(_Parameter):
    """The classes' covariances, sampled as steps from a guess. Their parent is the shared one."""

    ndim_supp = 2

    def __init__(
        self, training: Training, model: Model, data: graph.Data, shared: _Covariance
    ) -> None:
        assert model.class_dof is not None
        self.data, self.shared, self.dof = data, shared, model.class_dof
        scales = self.dof * np.eye(shared.prior.p) + class_scatters(training, model)
        rows = self.dof + training.moments.counts
        self.guesses = np.linalg.cholesky(scales / rows[:, None, None])
        self.start = shared.axes @ self.guesses @ (shared.axes @ self.guesses).mT
        self.of_axes = len(rows) * (shared.prior.p + 1) * np.linalg.slogdet(shared.axes)[1]

    def backward(self, steps: Any, *_: Any) -> Any:
        return self.shared.matrix(graph.factors_near(pt.constant(self.guesses), steps)[0])

    def forward(self, Sigma: Any, *_: Any) -> Any:
        lower = np.linalg.inv(self.guesses) @ self.shared.factor(Sigma)
        rows, columns = np.tril_indices(self.shared.prior.p)
        entries = lower[:, rows, columns]
        return pt.where(rows == columns, pt.log(pt.where(rows == columns, entries, 1)), entries)

    def log_jac_det(self, steps: Any, *_: Any) -> Any:
        return graph.factors_near(pt.constant(self.guesses), steps)[1] + self.of_axes

    def random(self, *parents: Any) -> Any:
        """By Bartlett's construction, since PyMC has no inverse Wishart."""
        shape, p = self.start.shape, self.shared.prior.p
        chi = pt.sqrt(pm.ChiSquared.dist(self.dof - np.arange(p), shape=shape))
        bartlett = chi * np.eye(p) + pm.Normal.dist(shape=shape) * np.tri(p, k=-1)
        scale = np.sqrt(self.dof) * self.shared.factor(parents[0])
        return self.shared.matrix(pt.linalg.solve_triangular(bartlett, scale.T, lower=True).mT)

    def log_density(self, value: Any, *parents: Any) -> Any:
        shared, factors = self.shared.factor(parents[0]), self.shared.factor(value)
        return graph.class_covariances_log_density(self.data, shared, factors) - self.of_axes
