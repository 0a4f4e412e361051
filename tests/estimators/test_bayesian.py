import copy
import pickle
import tracemalloc

import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, logit, logsumexp, softmax
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV

from bayes_lda import (
    BayesianLDA,
    ConvergenceWarning,
    InverseWishartPrior,
    LKJPrior,
    PluginLDA,
    roc_band,
)
from tests.helpers import every_draw, log_joint, parameter_draws, simulate, unwidened, z_limit


@pytest.mark.parametrize("sizes", [(30, 8), (20, 20, 5)])
def test_predictions_average_the_draws_probabilities(sizes):
    X, y = simulate(sizes)
    fit = every_draw(BayesianLDA().fit(X, y))
    rows, draws = np.vstack([X[::4], [[1000, -1000, 500]]]), parameter_draws(fit)
    logs = log_softmax([log_joint(x, *draws) for x in rows], axis=2)
    expected = logsumexp(logs, axis=1) - np.log(4000)
    assert_allclose(fit.predict_proba(rows), np.exp(expected), atol=1e-6)
    assert_allclose(fit.predict_log_proba(rows), expected, atol=1e-5)

    interval = unwidened(fit).predict_proba_interval(X[::4], prob=0.8)
    lower, upper = np.quantile(np.exp(logs[:-1]), [0.1, 0.9], axis=1)
    assert_allclose(interval.lower, np.minimum(lower, interval.estimate), atol=1e-6)
    assert_allclose(interval.upper, np.maximum(upper, interval.estimate), atol=1e-6)


def test_log_probabilities_stay_exact_where_probabilities_underflow(default, default_bayes):
    remote = default[2][:1] * [1e3, 1]
    joint = log_joint(remote.to_numpy()[0], *parameter_draws(default_bayes))
    expected = logsumexp(log_softmax(joint, axis=1), axis=0) - np.log(4000)
    assert expected[0] < -800
    assert_allclose(every_draw(default_bayes).predict_log_proba(remote)[0], expected, atol=1e-5)
    # It is the most extreme draw's. Those of 256 and of 4,000 differ by 0.8 sds, give or take 0.5.
    sd = np.diff(joint).std()
    assert default_bayes.predict_log_proba(remote)[0, 0] == pytest.approx(expected[0], abs=2.5 * sd)


def test_decision_function_is_the_log_odds_of_the_probability(default, default_bayes):
    proba = default_bayes.predict_proba(default[2])[:, 1]
    assert_allclose(default_bayes.decision_function(default[2]), logit(proba), atol=1e-9)


def test_posterior_approaches_the_plugin_rule():
    gaps, widths = [], []
    for n in (20, 2000, 200_000):
        X, y = simulate((n, n // 2))
        bayes, plugin = BayesianLDA().fit(X, y), PluginLDA().fit(X, y)
        gaps.append(np.abs(bayes.predict_proba(X[:20]) - plugin.predict_proba(X[:20])).max())
        widths.append(bayes.idata_["posterior"]["coef"].std(("chain", "draw")).values)
    assert gaps[0] > 10 * gaps[1] > 100 * gaps[2]
    assert (np.abs(bayes.coef_ - plugin.coef_) < 4 * widths[2] / np.sqrt(3000)).all()
    assert_allclose(widths[1] / widths[2], 10, rtol=0.15)


def test_real_data_converge_at_the_defaults(default_bayes, iris_bayes):
    for fit in (default_bayes, iris_bayes, BayesianLDA().fit(*load_wine(return_X_y=True))):
        assert fit.sampler_ == "gibbs"
        assert fit.diagnostics_.ok
        assert fit.diagnostics_.max_rhat < 1.01
        assert repr(fit.diagnostics_).startswith("Converged")


def test_diagnostics_are_arvizs_own(iris_bayes):
    names = ["pi", "mu", "sigma", "coef", "intercept"]
    table = az.summary(iris_bayes.idata_, var_names=names, round_to="none")
    assert_allclose(iris_bayes.diagnostics_.max_rhat, table["r_hat"].max(), rtol=1e-5)
    assert_allclose(iris_bayes.diagnostics_.min_ess_bulk, table["ess_bulk"].min())
    tail = az.ess(iris_bayes.idata_, var_names=names, method="tail", prob=(0.05, 0.95))
    assert_allclose(iris_bayes.diagnostics_.min_ess_tail, min(tail[name].min() for name in names))


def test_the_summary_is_arvizs_own(iris_bayes):
    table = unwidened(iris_bayes).summary(0.9)
    with az.rc_context({"stats.ci_prob": 0.95}):
        expected = az.summary(iris_bayes.idata_, ci_prob=0.9, ci_kind="eti", round_to="none")
    assert_allclose(table, expected.loc[table.index, table.columns], rtol=1e-5)
    for k, j in np.ndindex(3, 4):
        label = f"coef[{iris_bayes.classes_[k]}, {iris_bayes.features_[j]}]"
        assert table.loc[label, "mean"] == pytest.approx(iris_bayes.coef_[k, j])


def test_a_summary_describes_its_own_draws_and_not_those_that_were_diagnosed(iris_bayes):
    for fit in (iris_bayes.thinned(400), iris_bayes.with_priors([0.8, 0.1, 0.1])):
        table = fit.summary().filter(like="intercept", axis=0)
        assert_allclose(table["ess_bulk"], az.ess(fit.idata_, var_names="intercept")["intercept"])
    assert_allclose(copy.deepcopy(iris_bayes).summary(), iris_bayes.summary())


def test_the_summary_of_exact_draws_is_what_arviz_estimates(iris):
    fit = BayesianLDA(parameter_prior=InverseWishartPrior()).fit(*iris)
    expected = az.summary(fit.idata_, var_names="mu", round_to="none")
    columns = ["ess_bulk", "r_hat", "mcse_mean", "mcse_sd"]
    ratios = expected[columns] / fit.summary().loc[expected.index, columns]
    assert (np.abs(ratios.mean() - 1) < z_limit(4) * ratios.sem()).all()


def test_the_priors_own_parameters_can_be_set_and_searched(iris):
    search = GridSearchCV(BayesianLDA(draws=400), {"parameter_prior__eta": [3]}, cv=2).fit(*iris)
    assert search.best_estimator_.parameter_prior_ == LKJPrior(eta=3, axes="features")
    fit = BayesianLDA(parameter_prior=LKJPrior(sd_scale=2)).set_params(parameter_prior__eta=3)
    assert fit.parameter_prior == LKJPrior(eta=3, sd_scale=2)
    with pytest.raises(ValueError, match="Invalid parameter 'strength'"):
        fit.set_params(parameter_prior__strength=1)


@pytest.mark.parametrize(
    ("settings", "advice"), [({"draws": 20}, "raise draws"), ({"chains": 1}, "raise chains")]
)
def test_a_poor_run_warns_and_says_what_to_change(settings, advice):
    with pytest.warns(ConvergenceWarning, match=advice) as caught:
        fit = BayesianLDA(**settings).fit(*simulate())
    assert not fit.diagnostics_.ok
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::FutureWarning")  # ArviZ's own use of xarray
def test_idata_has_the_users_names_and_units(default_bayes, default_plugin):
    posterior = default_bayes.idata_["posterior"]
    assert posterior["mu"].sel({"class": "Yes", "feature": "balance"}).mean() == pytest.approx(
        1757, abs=5
    )
    assert_allclose(
        posterior["Sigma"].mean(("chain", "draw")), default_plugin.covariance_, rtol=0.01
    )
    assert_allclose(posterior["coef"].mean(("chain", "draw")), default_bayes.coef_)
    assert {"coef[Yes, balance]", "pi[No]"} < set(default_bayes.summary().index)
    assert "Sigma[balance, income]" in az.summary(default_bayes.idata_).index
    assert az.plot_trace(default_bayes.idata_, var_names="coef").get_viz("figure").axes
    assert az.plot_forest(default_bayes.idata_, var_names="mu").get_viz("figure").axes


def test_given_priors_fix_pi_and_move_only_the_intercepts(default, default_bayes):
    fit = BayesianLDA(priors={"No": 0.6, "Yes": 0.4}).fit(*default[:2])
    assert (fit.idata_["posterior"]["pi"] == [0.6, 0.4]).all()
    assert_array_equal(fit.coef_, default_bayes.coef_)
    assert not any(name.startswith("pi") for name in fit.summary().index)

    changed = default_bayes.with_priors([0.6, 0.4])
    assert changed.idata_.identical(fit.idata_)
    assert default_bayes.priors is None
    assert default_bayes.priors_[1] < 0.04
    _, mu, Sigma = parameter_draws(default_bayes)
    joint = log_joint(default[2].to_numpy()[0], np.array([0.6, 0.4]), mu, Sigma)
    assert_allclose(changed.predict_proba(default[2])[0], softmax(joint, 1).mean(0), atol=1e-6)


@pytest.mark.parametrize(
    "state", [lambda: 7, lambda: np.random.default_rng(7), lambda: np.random.RandomState(7)]
)
def test_one_random_state_repeats_draws_and_bands(state):
    X, y = simulate()
    fit = BayesianLDA(draws=400, random_state=state()).fit(X, y)
    again = BayesianLDA(draws=400, random_state=state()).fit(X, y)
    for other in (again, clone(fit).fit(X, y), pickle.loads(pickle.dumps(fit))):
        assert other.idata_.identical(fit.idata_)
        assert_array_equal(
            roc_band(other, X, y, draws=50).lower, roc_band(fit, X, y, draws=50).lower
        )
    assert (BayesianLDA(draws=400, random_state=8).fit(X, y).coef_ != fit.coef_).all()


def test_a_class_of_one_row_gets_a_wide_posterior():
    fit = BayesianLDA().fit(*simulate((20, 20, 1)))
    sds = fit.idata_["posterior"]["mu"].std(("chain", "draw")).values
    assert (sds[2] > 2.5 * sds[0]).all()


def test_many_classes_with_one_spare_row_fit():
    fit = BayesianLDA().fit(*simulate((2, *[1] * 19), 5))
    assert fit.diagnostics_.ok


def test_more_noise_features_than_rows_is_not_taken_for_signal():
    rng = np.random.default_rng(0)
    fit = BayesianLDA().fit(rng.standard_normal((14, 40)), np.arange(14) % 2)
    interval = fit.predict_proba_interval(rng.standard_normal((200, 40)))
    assert fit.diagnostics_.ok
    assert ((interval.lower < 0.5) & (interval.upper > 0.5)).mean() > 0.95


def test_a_slowly_mixing_run_lengthens_itself():
    fit = BayesianLDA(parameter_prior=LKJPrior(eta=1)).fit(*simulate((4, 4), 12, rho=0.99))
    assert fit.diagnostics_.ok
    assert 1 < fit.diagnostics_.thin <= 32
    assert fit.idata_["posterior"].sizes["draw"] == 1000


def test_prediction_never_holds_rows_by_draws(default, default_bayes):
    tracemalloc.start()
    default_bayes.predict_proba_interval(default[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000 * 4000 * 8 / 50


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler": "hmc"},
        {"draws": 0},
        {"chains": 1.5},
        {"chains": 10**8},
        {"target_accept": 1},
        {"random_state": -1},
        {"parameter_prior": [0.5, 0.5]},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        BayesianLDA(**settings).fit(*simulate())
