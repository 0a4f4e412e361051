"""Draws of the user's own model."""

import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayes_lda import BayesianLDA, ConvergenceWarning, load
from tests.helpers import simulate

X, Y = simulate((20, 20, 20), 3)


@pytest.fixture(scope="module")
def fit():
    return BayesianLDA().fit(X, Y)


def with_posterior(fit, change):
    idata = fit.idata_.copy()
    idata["posterior"] = change(idata["posterior"].to_dataset())
    return idata


def test_own_draws_become_a_fitted_estimator(iris, iris_bayes):
    fit = BayesianLDA.from_idata(iris_bayes.idata_, *iris)
    assert fit.sampler_ == "external"
    assert fit.widening_ == pytest.approx(iris_bayes.widening_)
    assert_allclose(fit.predict_proba(iris[0]), iris_bayes.predict_proba(iris[0]), atol=1e-6)
    with pytest.raises(ValueError, match="idata has feature"):
        BayesianLDA.from_idata(iris_bayes.idata_, iris[0].iloc[:, ::-1], iris[1])


@pytest.mark.parametrize("names", [{}, {"class": "group", "feature": "marker"}])
def test_a_square_mu_is_read_by_its_dimensions_names_or_labels(fit, names):
    idata = with_posterior(
        fit, lambda draws: draws.transpose("feature", "draw", "class", ...).rename(names)
    )
    assert_allclose(BayesianLDA.from_idata(idata, X, Y).means_, fit.means_)


def test_other_variables_are_kept_diagnosed_and_saved(fit, tmp_path):
    noise = np.random.default_rng(0).standard_normal((4, 1000, 2))
    apart = ("chain", "draw", "site"), noise + np.arange(4)[:, None, None]
    idata = with_posterior(fit, lambda d: d.assign(effect=apart).assign_coords(site=["u", "v"]))
    with pytest.warns(ConvergenceWarning, match="chains disagree.*size of effect"):
        own = BayesianLDA.from_idata(idata, X, Y)
    assert not own.diagnostics_.ok
    own.save(tmp_path / "fit.nc")
    for kept in (own, load(tmp_path / "fit.nc")):
        assert kept.idata_["posterior"]["effect"].equals(idata["posterior"]["effect"])


def test_a_variable_named_like_one_of_our_dimensions_survives_saving(fit, tmp_path):
    idata = with_posterior(
        fit, lambda d: d[["pi", "mu", "Sigma"]].assign(score=d["pi"][..., 0].variable)
    )
    BayesianLDA.from_idata(idata, X, Y).save(tmp_path / "fit.nc")
    assert_allclose(
        load(tmp_path / "fit.nc").idata_["posterior"]["own_score"], idata["posterior"]["score"]
    )


@pytest.mark.parametrize("draws", [1000, 999])
@pytest.mark.filterwarnings("ignore::bayes_lda.ConvergenceWarning")
def test_diagnostics_of_draws_with_ties_are_arvizs(fit, draws):
    counts = np.random.default_rng(0).poisson(3, (4, 1000)).repeat(5, axis=1)[:, :1000]
    idata = with_posterior(fit, lambda d: d.assign(count=(("chain", "draw"), counts)))
    idata = idata.isel(draw=slice(draws))
    found, series = BayesianLDA.from_idata(idata, X, Y).diagnostics_, counts[:, :draws]
    assert found.slowest == "count"
    assert found.max_rhat == pytest.approx(az.rhat(series))
    assert found.min_ess_bulk == pytest.approx(az.ess(series))
    assert found.min_ess_tail == pytest.approx(az.ess(series, method="tail", prob=(0.05, 0.95)))
