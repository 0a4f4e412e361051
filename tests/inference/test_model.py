"""The PyMC model is the definition. These tests tie the other forms to its density."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayes_lda import BayesianLDA, LKJPrior, build_model
from bayes_lda.data.training import prepare, read_table
from bayes_lda.model.scaling import scale_prior
from tests.helpers import log_joint, punch, simulate

X, Y = simulate((12, 5, 3), 3)
INFORMATIVE = LKJPrior(
    eta=0.7, mean=[1, 0, -2], mean_scale=np.arange(1, 10).reshape(3, 3), sd_scale=3
)
UNCOMPILED = {"mode": "FAST_COMPILE"}

pytestmark = pytest.mark.filterwarnings("ignore:PyTensor could not link to a BLAS")


def evaluate(model, outputs, count=5):
    """Outputs at seeded points of the model's unconstrained space."""
    rng = np.random.default_rng(0)
    function = model.compile_fn(
        outputs, inputs=model.value_vars, on_unused_input="ignore", **UNCOMPILED
    )
    with pytensor.config.change_flags(**UNCOMPILED):
        start = model.initial_point()
    points = [
        {name: value + 0.5 * rng.standard_normal(value.shape) for name, value in start.items()}
        for _ in range(count)
    ]
    return [np.array(values) for values in zip(*map(function, points), strict=True)]


@pytest.mark.parametrize("table", [X, punch(X, 0.2), X[:, :1]])
def test_both_likelihoods_are_the_normal_density_up_to_a_constant(table):
    densities = []
    for likelihood in ("rows", "moments"):
        model = build_model(table, Y, likelihood=likelihood)
        named = model.replace_rvs_by_values([model[name] for name in ("pi", "mu", "Sigma")])
        total, of_data, *draws = evaluate(model, [model.logp(), model.datalogp, *named])
        plain = sum(log_joint(x, *draws)[:, k] for x, k in zip(table, Y, strict=True))
        assert np.ptp(plain) > 10
        assert np.ptp(of_data - plain) < 1e-8
        densities.append(total)
    assert np.ptp(densities[0] - densities[1]) < 1e-8


@pytest.mark.parametrize("prior", [LKJPrior(), LKJPrior(mean_scale=2), INFORMATIVE])
def test_the_prior_that_gibbs_reads_is_the_models_density(prior):
    training = prepare(read_table(X, Y))
    scaled = scale_prior(prior, training)
    model = build_model(X, Y, likelihood="moments", parameter_prior=prior, priors=[0.2, 0.3, 0.5])
    variables = model.replace_rvs_by_values(model.free_RVs)
    density, *spread, contrasts, sigma, correlation = evaluate(
        model, [model.varlogp_nojac, *variables]
    )
    factor = (sigma / training.units.scale)[..., None] * correlation
    Sigma = factor @ factor.mT
    variances = Sigma.diagonal(axis1=1, axis2=2)
    tau_squared = spread[0] if spread else np.ones(5)
    sds = scaled.means.sds(np.sqrt(tau_squared))
    target = (
        (scaled.covariance.eta - 1) * np.linalg.slogdet(Sigma)[1]
        - np.log(variances) @ scaled.covariance.power
        - variances @ scaled.covariance.rate
        + stats.norm(scaled.means.location, sds).logpdf(contrasts).sum(axis=(1, 2))
        + stats.invgamma(1, scale=scaled.means.spread_rate).logpdf(tau_squared)
    )
    # PyMC's density is over the sds and the correlations' factor; the sampler's is over Sigma.
    log_jacobian = 3 * np.log(sigma).sum(axis=1) + np.log(correlation.diagonal(0, 1, 2)) @ [2, 1, 0]
    assert np.ptp(density) > 1
    assert np.ptp(density - log_jacobian - target) < 1e-8


def prior_draws(model, names=("mu", "Sigma")):
    return pm.draw([model[name] for name in names], 500, random_seed=0, **UNCOMPILED)


def test_informative_priors_are_in_the_users_units():
    frame = pd.DataFrame(X[:, :2] * [1000, 0.01], columns=["a", "b"])
    mean = pd.DataFrame({"b": [0.3, 0.1, 0.2], "a": [900, 500, 700]}, index=[2, 0, 1])
    prior = LKJPrior(eta=3, mean=mean, mean_scale={"b": 0.01, "a": 50}, sd_scale=[200, 0.5])
    mu, Sigma = prior_draws(build_model(frame, Y, parameter_prior=prior))
    sds = np.sqrt(Sigma.diagonal(axis1=1, axis2=2))
    for draws, law in [
        (mu[:, 0, 0], stats.norm(500, 50)),
        (mu[:, 2, 1], stats.norm(0.3, 0.01)),
        (sds[:, 1], stats.halfnorm(scale=0.5)),
        (Sigma[:, 0, 1] / sds.prod(axis=1), stats.beta(3, 3, loc=-1, scale=2)),
    ]:
        assert stats.kstest(draws, law.cdf).pvalue > 0.001


def test_default_class_differences_follow_the_documented_student_t():
    mu, _ = prior_draws(build_model(X, Y))
    law = stats.t(2, scale=np.sqrt(2) * X[:, 1].std(ddof=1))
    for first, second in [(0, 1), (1, 2)]:
        assert stats.kstest(mu[:, first, 1] - mu[:, second, 1], law.cdf).pvalue > 0.001


def test_any_distribution_serves_for_the_sds_even_with_one_feature():
    prior = LKJPrior(sd_dist=pm.LogNormal.dist(5, 0.3))
    model = build_model(100 * X[:, :1], Y, parameter_prior=prior)
    Sigma, x, y = prior_draws(model, ("Sigma", "x", "y"))
    assert stats.kstest(np.log(Sigma.ravel()) / 2, stats.norm(5, 0.3).cdf).pvalue > 0.001
    assert (x.shape, y.shape) == ((500, 20, 1), (500, 20))


def test_the_model_has_the_users_names(iris):
    model = build_model(*iris)
    assert set(model.coords) == {"class", "feature", "feature_bis"}
    assert model.coords["feature"] == tuple(iris[0].columns)


def test_a_tight_prior_decides_the_posterior():
    fit = BayesianLDA(parameter_prior=LKJPrior(mean=[[5], [6], [7]], mean_scale=1e-3)).fit(
        X[:, :1], Y
    )
    assert_allclose(fit.means_.ravel(), [5, 6, 7], atol=1e-3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"eta": 0}, "eta must be a positive"),
        ({"mean": 1}, "needs mean_scale"),
        ({"mean_scale": [1, 2]}, r"mean_scale must be numbers that fit shape \(3,\)"),
        ({"sd_scale": -1}, "sd_scale must be positive"),
        ({"sd_scale": {"x0": 1, "typo": 2}}, "'typo'"),
        ({"sd_dist": stats.expon()}, "PyMC distribution"),
        ({"sd_dist": pm.Exponential.dist([1, 2])}, "2 entries"),
    ],
)
def test_bad_priors_are_named(fields, cause):
    with pytest.raises(ValueError, match=cause):
        BayesianLDA(parameter_prior=LKJPrior(**fields)).fit(X, Y)


def test_own_draws_become_a_fitted_estimator(iris, iris_bayes):
    fit = BayesianLDA.from_idata(iris_bayes.idata_, *iris)
    assert fit.sampler_ == "external"
    assert_allclose(fit.predict_proba(iris[0]), iris_bayes.predict_proba(iris[0]), atol=1e-6)
    with pytest.raises(ValueError, match="idata has feature"):
        BayesianLDA.from_idata(iris_bayes.idata_, iris[0].iloc[:, ::-1], iris[1])
