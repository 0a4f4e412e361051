"""Compiling dominates these tests, so they use only a few shapes of model."""

import os
import pickle
import signal
import threading

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_array_equal

from bayes_lda import BayesianLDA, BayesianQDA, ConvergenceWarning, LKJPrior, load
from bayes_lda.inference import nuts
from tests.helpers import assert_same_posterior, punch, simulate, simulate_curved

# PyTensor and nutpie leave their cache files and threads to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

PROBLEMS = {
    "small": simulate((9, 7), 5),
    "skewed": simulate((150, 3), 5, distance=1),
    "correlated": simulate((30, 20), 5, distance=5, rho=0.995),
    "wide": simulate((3, 3), 5),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_gibbs_and_nuts_sample_one_posterior(name):
    X, y = PROBLEMS[name]
    settings = {"parameter_prior": LKJPrior(axes="principal"), "draws": 2000}
    by_nuts = BayesianLDA(sampler="nuts", target_accept=0.99, **settings).fit(X, y)
    by_gibbs = BayesianLDA(**settings).fit(X, y)
    assert (by_nuts.sampler_, by_gibbs.sampler_) == ("nuts", "gibbs")
    assert by_nuts.diagnostics_.divergences == 0
    assert_same_posterior(by_nuts, by_gibbs, ("mu", "Sigma", "coef", "intercept", "pi"))
    for variable, draws in by_gibbs.idata_["posterior"].data_vars.items():
        assert by_nuts.idata_["posterior"][variable].sizes == draws.sizes


def test_they_agree_for_three_classes_and_stated_means():
    X, y = simulate((12, 8, 4), 2, rho=0.95)
    prior = LKJPrior(mean=[[0, 0], [1, 2], [-1, 0]], mean_scale=[[0.3, 1], [2, 0.5], [1, 1]])
    by_nuts, by_gibbs = (
        BayesianLDA(parameter_prior=prior, sampler=sampler, draws=2000, target_accept=0.99).fit(
            X, y
        )
        for sampler in ("nuts", "gibbs")
    )
    assert by_gibbs.parameter_prior_.axes == "principal"
    assert_same_posterior(by_nuts, by_gibbs, ("mu", "Sigma", "coef", "intercept"))


def test_they_agree_with_missing_cells_and_the_users_own_sd_prior(tmp_path):
    X, y = simulate((25, 15, 10), 2, rho=0.8)
    X = punch(X * [100, 0.1], 0.3)
    scales = np.array([40, 0.2])
    # The bounds are too far out to matter, but the sampler must respect them.
    bounded = pm.TruncatedNormal.dist(0, scales, lower=[10, 0.01], upper=[400, 0.5])
    own = BayesianLDA(parameter_prior=LKJPrior(sd_dist=bounded), draws=2000, target_accept=0.95)
    built_in = BayesianLDA(parameter_prior=LKJPrior(sd_scale=scales), draws=2000)
    assert_same_posterior(own.fit(X, y), built_in.fit(X, y), ("mu", "Sigma", "coef", "intercept"))
    assert own.sampler_ == "nuts"

    own.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert loaded.idata_.identical(own.idata_)
    with pytest.raises(ValueError, match="keeps only its description"):
        loaded.fit(X, y)


def test_they_agree_on_class_covariances_with_student_tails_gaps_and_ties():
    X, y = simulate_curved((25, 12, 3), degrees=4)
    X[:, 2] = X[:, 2].round()
    by_nuts, by_gibbs = (
        BayesianQDA(0.3, "student", sampler=sampler, draws=2000).fit(punch(X, 0.15), y)
        for sampler in ("nuts", "gibbs")
    )
    names = ("mu", "Sigma", "Sigma_shared", "degrees_of_freedom")
    assert_same_posterior(by_nuts, by_gibbs, names)


def test_sds_that_press_against_their_bounds_converge():
    X, y = simulate((75, 75), 2, rho=0.8)
    prior = LKJPrior(sd_dist=pm.Uniform.dist(0.6, 1.2))
    fit = BayesianLDA(parameter_prior=prior).fit(X * [1.5, 0.5], y)
    sigma = fit.idata_["posterior"]["sigma"]
    assert fit.diagnostics_.ok
    assert 0.6 < sigma.min() < 0.601
    assert 1.199 < sigma.max() < 1.2


def test_refits_only_sample_and_take_no_more_steps_on_more_rows(monkeypatch):
    few = BayesianLDA(sampler="nuts").fit(*simulate((500, 500), 5, rho=0.99))
    monkeypatch.delattr(nuts, "Compiled")
    many = BayesianLDA(sampler="nuts").fit(*simulate((500_000, 500_000), 5, rho=0.99))
    for fit in (few, many):
        assert fit.diagnostics_.ok
        assert fit.idata_["sample_stats"]["n_steps"].mean() < 16


def test_a_seed_repeats_whatever_was_fitted_between(capfd):
    first = BayesianLDA(sampler="nuts").fit(*simulate(p=5))
    BayesianLDA(sampler="nuts").fit(*simulate(p=5, seed=1))
    second = pickle.loads(pickle.dumps(BayesianLDA(sampler="nuts").fit(*simulate(p=5))))
    assert_array_equal(first.coef_, second.coef_)
    assert capfd.readouterr() == ("", "")


def test_divergences_are_reported():
    with pytest.warns(ConvergenceWarning, match="diverged: raise target_accept"):
        fit = BayesianLDA(sampler="nuts", target_accept=0.1, draws=200).fit(*PROBLEMS["wide"])
    assert fit.diagnostics_.divergences == fit.idata_["sample_stats"]["diverging"].sum()


@pytest.mark.parametrize("sampler", ["nuts", "gibbs"])
def test_ctrl_c_interrupts_and_leaves_the_earlier_fit(sampler):
    fit = BayesianLDA(sampler=sampler).fit(*simulate(p=5))
    before = fit.coef_
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        fit.set_params(draws=300_000).fit(*simulate(p=5, seed=1))
    signal.signal(signal.SIGINT, handler)
    assert_array_equal(fit.coef_, before)
