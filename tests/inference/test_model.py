"""The PyMC model is the definition. These tests tie the other forms to its density."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from bayes_lda import BayesianLDA, LKJPrior, build_model
from bayes_lda.data.training import prepare, read_table
from bayes_lda.model.principal import shrunk_eigenvalues
from bayes_lda.model.scaling import scale_prior
from tests.helpers import log_joint, punch, scipy_log_joint, simulate

X, Y = simulate((12, 5, 3), 3)
INFORMATIVE = LKJPrior(
    eta=0.7, mean=[1, 0, -2], mean_scale=np.arange(1, 10).reshape(3, 3), sd_scale=3
)
PRIORS = [LKJPrior(), LKJPrior(axes="features"), LKJPrior(mean_scale=2), INFORMATIVE]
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


@pytest.mark.parametrize(
    ("table", "tails", "pooling", "likelihood"),
    [
        (punch(X, 0.2), "student", 1, "rows"),
        (X, "normal", 0.5, "moments"),
        (punch(X, 0.2), "normal", 0.5, "rows"),
        (X, "student", 0.5, "rows"),
    ],
)
def test_the_wider_family_has_scipys_densities(table, tails, pooling, likelihood):
    model = build_model(table, Y, tails=tails, pooling=pooling, likelihood=likelihood)
    names = ["pi", "mu", "Sigma"] + ["degrees_of_freedom"] * (tails == "student")
    outputs = [model.datalogp, *model.replace_rvs_by_values([model[name] for name in names])]
    of_data, *draws = evaluate(model, outputs)
    plain = [
        sum(scipy_log_joint(x, *draw)[k] for x, k in zip(table, Y, strict=True))
        for draw in zip(*draws, strict=True)
    ]
    assert np.ptp(plain) > 10
    assert np.ptp(of_data - plain) < 1e-8


def test_class_covariances_are_inverse_wishart_about_the_shared_one():
    model = build_model(100 * X, Y, pooling=0.6, tails="student")
    dof = 20 / 3 * 0.6 / 0.4 + 3 + 1
    matrices = model.replace_rvs_by_values([model["Sigma_shared"], model["Sigma"]])
    density, *draws = evaluate(model, [model.logp([model["Sigma"]], jacobian=False), *matrices])
    expected = [
        stats.invwishart(dof, dof * shared).logpdf(own.T).sum()
        for shared, own in zip(*draws, strict=True)
    ]
    assert_allclose(density, expected)

    shared, own, degrees = prior_draws(model, ("Sigma_shared", "Sigma", "degrees_of_freedom"))
    ratios = dof * shared[:, 1, 1] / own[:, 2, 1, 1]
    assert stats.kstest(ratios, stats.chi2(dof - 2).cdf).pvalue > 0.001
    assert stats.kstest(1 / degrees, stats.uniform(1 / 200, 1 / 3 - 1 / 200).cdf).pvalue > 0.001

    transform, free = model.rvs_to_transforms[model["Sigma"]], pt.matrix(shape=(3, 6))
    Sigma = transform.backward(free)
    outputs = [Sigma[:, *np.tril_indices(3)], transform.forward(Sigma), transform.log_jac_det(free)]
    function = pytensor.function([free], outputs, **UNCOMPILED)
    point, steps = np.random.default_rng(0).normal(0, 0.5, (3, 6)), np.eye(18).reshape(18, 3, 6)
    slopes = [
        (function(point + h)[0] - function(point - h)[0]).ravel() / 2e-6 for h in 1e-6 * steps
    ]
    assert_allclose(function(point)[1], point)
    assert function(point)[2] == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-5)


@pytest.mark.parametrize("prior", PRIORS)
def test_the_prior_that_gibbs_reads_is_the_models_density(prior):
    training = prepare(read_table(X, Y))
    scaled, units = scale_prior(prior, training), training.units
    model = build_model(X, Y, likelihood="moments", parameter_prior=prior, priors=[0.2, 0.3, 0.5])
    variables = model.replace_rvs_by_values(model.free_RVs)
    density, mu, Sigma = evaluate(model, [model.varlogp_nojac, *variables])

    inverse = scaled.covariance.inverse_axes / units.scale
    Omega = inverse @ Sigma @ inverse.T
    variances = Omega.diagonal(axis1=1, axis2=2)
    contrasts = np.linalg.solve(scaled.means.basis, (mu - units.centre) / units.scale)
    contrasts = contrasts @ np.linalg.inv(scaled.contrast_axes)
    # Tau is summed out on a grid.
    squares = np.geomspace(1e-4, 1e4, 2000)
    sds = scaled.means.sds(np.sqrt(squares))[:, None]
    of_means = stats.norm(scaled.means.location, sds).logpdf(contrasts).sum(axis=(2, 3))
    of_tau = stats.invgamma(1, scale=scaled.means.spread_rate).logpdf(squares) + np.log(squares)
    target = (
        (scaled.covariance.eta - 1) * np.linalg.slogdet(Omega)[1]
        - np.log(variances) @ scaled.covariance.power
        - variances @ scaled.covariance.rate
        + logsumexp(of_means + of_tau[:, None], axis=0)
    )
    assert np.ptp(density) > 1
    assert np.ptp(density - target) < 1e-8


@pytest.mark.parametrize("prior", [LKJPrior(), LKJPrior(sd_dist=pm.Uniform.dist(0.2, [0.9, 3, 4]))])
def test_the_transforms_have_the_right_inverse_and_jacobian(prior):
    model, rng = build_model(X, Y, parameter_prior=prior), np.random.default_rng(0)
    transform, free = model.rvs_to_transforms[model["Sigma"]], pt.vector()
    Sigma = transform.backward(free)
    outputs = [Sigma[np.tril_indices(3)], transform.forward(Sigma), transform.log_jac_det(free)]
    function, point = pytensor.function([free], outputs, **UNCOMPILED), rng.normal(0, 0.5, 6)
    _, again, log_jacobian = function(point)
    slopes = [
        (function(point + step)[0] - function(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(6)
    ]
    assert_allclose(again, point)
    assert log_jacobian == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-6)


def test_pymc_takes_a_fits_draws_for_predictive_draws_and_log_likelihoods():
    fit = BayesianLDA().fit(X * 100, Y)
    model, idata = build_model(X * 100, Y), fit.idata_.isel(draw=slice(100))
    options = {"model": model, "progressbar": False, "compile_kwargs": UNCOMPILED}
    drawn = pm.sample_posterior_predictive(idata, random_seed=0, **options)["posterior_predictive"]
    pi, mu, Sigma = (
        np.concatenate(idata["posterior"][name].values) for name in ("pi", "mu", "Sigma")
    )
    residuals = np.concatenate(drawn["x"].values) - mu[:, Y]
    white = np.linalg.solve(np.linalg.cholesky(Sigma), residuals.mT)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.001

    terms = pm.compute_log_likelihood(idata, extend_inferencedata=False, **options)
    expected = [log_joint(x, pi, mu, Sigma)[:, k] for x, k in zip(X * 100, Y, strict=True)]
    assert_allclose(np.concatenate(terms["x"].values + terms["y"].values), np.transpose(expected))


def test_the_default_prior_on_the_covariance_is_proper_and_as_documented():
    prior = scale_prior(LKJPrior(), training := prepare(read_table(X, Y))).covariance
    inverse = prior.inverse_axes / training.units.scale
    Omega = inverse @ prior_draws(build_model(X, Y))[1] @ inverse.T
    variances = Omega.diagonal(axis1=1, axis2=2)
    for j in range(3):
        law = stats.gamma(prior.shape[j], scale=1 / prior.rate[j])
        assert stats.kstest(variances[:, j], law.cdf).pvalue > 0.001
    correlations = Omega[:, 0, 2] / np.sqrt(variances[:, 0] * variances[:, 2])
    law = stats.beta(prior.eta + 0.5, prior.eta + 0.5, loc=-1, scale=2)
    assert stats.kstest(correlations, law.cdf).pvalue > 0.001


@pytest.mark.parametrize("dof", [30, 180])
def test_shrunk_eigenvalues_are_nearer_the_true_variances_along_the_axes(dof):
    rng, truth = np.random.default_rng(0), np.repeat([2.5, 0.4, 0.1], 20)
    rows = np.sqrt(truth) * rng.standard_normal((dof, 60))
    eigenvalues, axes = np.linalg.eigh(rows.T @ rows / dof)
    eigenvalues, oracle = np.maximum(eigenvalues[::-1], 0), (truth @ axes**2)[::-1]
    shrunk = shrunk_eigenvalues(eigenvalues, min(dof, 60), dof)
    assert np.linalg.norm(shrunk - oracle) < np.linalg.norm(eigenvalues - oracle) / 2


@pytest.mark.parametrize(
    ("prior", "axes"),
    [
        (LKJPrior(), "principal"),
        (LKJPrior(mean=0, mean_scale=3), "principal"),
        (LKJPrior(eta=3, axes="principal"), "principal"),
        (LKJPrior(eta=3), "features"),
        (LKJPrior(sd_scale=2), "features"),
    ],
)
def test_the_axes_are_the_features_where_the_user_speaks_of_them(prior, axes):
    assert BayesianLDA(parameter_prior=prior).fit(X, Y).parameter_prior_.axes == axes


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
    mu, _ = prior_draws(build_model(X, Y, parameter_prior=LKJPrior(axes="features")))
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
        ({"axes": "principal", "sd_scale": 1}, "use axes=.features."),
        ({"axes": "pca"}, "axes must be one of"),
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
