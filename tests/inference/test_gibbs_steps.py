"""Joint-distribution tests of each Gibbs step (Geweke 2004, JASA 99).

Parameters are drawn from the prior with SciPy, and data from the model. A right step leaves
their joint law as it is, so any statistic of both has the same mean before the step and after.
Each walker is one independent replicate.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bayes_lda import LKJPrior
from bayes_lda.data.rows import ScaledRows
from bayes_lda.inference.gibbs import covariance as steps
from bayes_lda.inference.gibbs.linear import State, Statistics, sweep
from bayes_lda.inference.gibbs.means import draw_contrasts
from bayes_lda.inference.gibbs.missing import Fillable, draw_residuals
from bayes_lda.inference.gibbs.spread import draw_spread, draw_stretch
from bayes_lda.model.parts import CovariancePrior, MeansPrior, Model
from tests.helpers import z_limit

WALKERS, P, K = 20_000, 3, 3
AXES = np.array([[1.2, 0.3, -0.1], [0.9, -0.5, 0.2], [1.0, 0.1, 0.4]])
COVARIANCE = CovariancePrior(
    1.5, np.array([0.5, 2, 2.5]), np.array([0.3, 1, 4]), AXES, np.linalg.inv(AXES)
)
SCALE = np.array([[9, 8, 7], [1, 2, 0.5], [0.3, 1, 1.5]])
LEARNED = MeansPrior(np.eye(K), np.zeros((K, P)), SCALE, np.arange(K) > 0, 0.7, on_axes=True)
STATED = MeansPrior(np.eye(K), SCALE - 2, SCALE, np.zeros(K, bool), 1.0, on_axes=False)


def joint_draw(rng, n, means=LEARNED):
    """Parameters, and the statistics of n rows."""
    wishart = stats.wishart(2 * COVARIANCE.eta + P - 1, np.eye(P)).rvs(WALKERS, rng)
    variances = rng.gamma(COVARIANCE.shape, 1 / COVARIANCE.rate, (WALKERS, P))
    factors = np.sqrt(variances / wishart.diagonal(axis1=1, axis2=2))
    covariance = wishart * factors[:, None] * factors[..., None]
    spread = np.sqrt(stats.invgamma(1, scale=means.spread_rate).rvs(WALKERS, rng))
    contrasts = means.location + means.sds(spread) * rng.standard_normal((WALKERS, K, P))
    if not means.on_axes:
        contrasts = contrasts @ COVARIANCE.inverse_axes.T
    noise = rng.standard_normal((WALKERS, n, P)) @ np.linalg.cholesky(covariance).mT
    data = Statistics(n, contrasts + noise[:, :K], noise[:, K:].mT @ noise[:, K:])
    return State(contrasts, spread, covariance, np.linalg.inv(covariance)), data


def scatter_about(state, data):
    misses = data.contrasts - state.contrasts
    return data.scatter + misses.mT @ misses


def summaries(state, data):
    """Bounded or light-tailed statistics of the parameters, alone and with the data."""
    sds = np.sqrt(state.covariance.diagonal(axis1=1, axis2=2))
    fit = np.linalg.solve(state.covariance, scatter_about(state, data)).trace(axis1=1, axis2=2)
    sizes = np.log(np.abs(state.contrasts[:, 1:] / state.spread[:, None, None]))
    columns = [np.log(sds), np.tanh(np.log(sds)) ** 2, np.log(fit), np.log(state.spread), sizes]
    columns += [
        np.tanh(state.contrasts),
        state.covariance[:, 0, 1:] ** 2 / (sds[:, :1] * sds[:, 1:]) ** 2,
    ]
    columns += [state.covariance[:, 1, 2] / sds[:, 1] / sds[:, 2]]
    return np.hstack([column.reshape(WALKERS, -1) for column in columns])


def largest_drift(step, n, means=LEARNED):
    """In standard errors over their limit, after five steps."""
    rng = np.random.default_rng(0)
    state, data = joint_draw(rng, n, means)
    before = summaries(state, data)
    for _ in range(5):
        state = step(rng, state, data)
    changes = summaries(state, data) - before
    changes = changes[:, changes.std(axis=0) > 1e-9]
    z = changes.mean(axis=0) / changes.std(axis=0) * np.sqrt(WALKERS)
    return np.abs(z).max() / z_limit(len(z))


def with_covariance(state, covariance):
    return replace(state, covariance=covariance, precision=np.linalg.inv(covariance))


def contrasts_step(rng, state, data):
    sds = LEARNED.sds(state.spread)
    return replace(state, contrasts=draw_contrasts(rng, data.contrasts, state.precision, 0, sds))


def spread_step(rng, state, data):
    return replace(state, spread=draw_spread(rng, state.contrasts[:, 1:] / SCALE[1:], 0.7))


def stretch_step(rng, state, data):
    offsets, observed = state.contrasts[:, 1:], data.contrasts[:, 1:]
    factor = draw_stretch(rng, offsets, state.spread, observed, offsets @ state.precision, 0.7)
    contrasts = np.hstack([state.contrasts[:, :1], offsets * factor[:, None, None]])
    return replace(state, contrasts=contrasts, spread=state.spread * factor)


def precision_step(rng, state, data, miscount=0):
    scatter, n = scatter_about(state, data), data.n + miscount
    precision = steps.draw_precision(rng, state.covariance, scatter, n, COVARIANCE)
    return with_covariance(state, np.linalg.inv(precision))


def latent_step(rng, state, data):
    extra = COVARIANCE.latent_rows(data.n)
    scatter = data.scatter + steps.draw_latent_scatter(rng, state.covariance, extra)
    return precision_step(rng, state, Statistics(data.n + extra, data.contrasts, scatter))


def reflection_step(rng, state, data):
    scatter = scatter_about(state, data)
    moved = steps.reflect_sds(rng, state.covariance, state.precision, scatter, data.n, COVARIANCE)
    return with_covariance(state, moved)


@pytest.mark.parametrize(
    ("step", "n"),
    [
        (contrasts_step, 5),
        (spread_step, 5),
        (stretch_step, 5),
        (precision_step, 10),
        (latent_step, 4),
        (reflection_step, 4),
    ],
)
def test_each_step_keeps_the_joint_law(step, n):
    assert largest_drift(step, n) < 1


@pytest.mark.parametrize("means", [LEARNED, STATED])
@pytest.mark.parametrize("n", [4, 12])
def test_a_sweep_keeps_the_joint_law(means, n):
    model = Model(means, COVARIANCE, LKJPrior())
    assert largest_drift(lambda rng, state, data: sweep(rng, state, data, model), n, means) < 1


def test_a_fault_of_half_a_row_is_caught():
    assert largest_drift(lambda *arguments: precision_step(*arguments, miscount=0.5), 10) > 1


def test_filled_rows_have_the_law_of_complete_ones():
    """Though patterns were reduced to fewer rows, the scatter about the means stays Wishart."""
    rng, covariance, means = np.random.default_rng(0), AXES @ AXES.T, np.array([[1.0, -2, 0.5]])
    root, scatters = np.linalg.cholesky(np.linalg.inv(covariance)).T, []
    missing = np.array([[0, 1, 0]] * 7 + [[1, 0, 1]] * 4 + [[0, 0, 1]], dtype=bool)
    for _ in range(1500):
        X = np.where(missing, np.nan, rng.multivariate_normal(means[0], covariance, 12))
        rows = ScaledRows.of_rows(X, np.zeros(12, int), np.ones(12), 1).reduced()
        assert len(rows) < 12
        residuals = draw_residuals(rng, Fillable.of(rows), means[None], root[None])[0] @ root.T
        scatters.append(residuals.T @ residuals)
    scatters = np.array(scatters)
    for j in range(P):
        assert stats.kstest(scatters[:, j, j], stats.chi2(12).cdf).pvalue > 0.001 / 4
    expected = stats.wishart(12, np.eye(P)).rvs(5000, rng)
    assert stats.ks_2samp(np.linalg.det(scatters), np.linalg.det(expected)).pvalue > 0.001 / 4
