"""The few draws that predict, against all of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayes_lda as bl
from bayes_lda.data.seen import Seen
from bayes_lda.draws.condensed import condensed_rule
from bayes_lda.draws.spanned import SpannedRule
from bayes_lda.support.arrays import solve_many
from tests.helpers import MAKERS, every_draw, punch, simulate, z_limit

CONJUGATE = bl.InverseWishartPrior()


@pytest.mark.parametrize("sizes", [(40, 10), (20, 20, 20)])
def test_any_rows_log_odds_keep_their_mean_and_covariance(sizes):
    X, y = simulate(sizes, 6, rho=0.999)
    rule = bl.BayesianLDA().fit(X, y).fit_.draws.rule
    every, few = (
        np.diff(own.scores(3 * X[:4]), axis=1) for own in (rule, condensed_rule(rule, 64))
    )
    assert few.shape[2] == 64
    assert_allclose(few.mean(axis=2), every.mean(axis=2))
    assert_allclose(
        *(np.cov(own.reshape(-1, own.shape[2]), ddof=0) for own in (few, every)), atol=1e-8
    )


@pytest.mark.parametrize(
    ("sizes", "p", "prior"),
    [((150, 150), 10, None), ((9, 9), 5, None), ((40,) * 4, 6, None), ((60, 60), 12, CONJUGATE)],
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_probabilities_err_no_more_than_another_run_would(sizes, p, prior, gaps):
    X, y = simulate(sizes, p)
    fit, rows = (
        bl.BayesianLDA(parameter_prior=prior).fit(X, y),
        punch(simulate(sizes, p)[0][::3], gaps),
    )
    draws = fit.predict_proba_draws(rows)
    between_runs = np.sqrt(2 * draws.var(axis=0).mean() / fit.diagnostics_.min_ess_bulk)
    if prior and gaps:  # these draws are made afresh, so they are another run already
        between_runs *= np.sqrt(2)
    proba = fit.predict_proba(rows)
    assert np.sqrt(np.mean((proba - draws.mean(axis=0)) ** 2)) < between_runs
    assert_allclose([fit.predict_proba([row])[0] for row in rows[:5]], proba[:5], atol=1e-6)


@pytest.mark.parametrize(("prior", "p"), [(None, 4), (CONJUGATE, 4), (CONJUGATE, 200)])
@pytest.mark.parametrize("sd", [1e-3, 1e-6])
def test_a_missing_cell_that_would_have_settled_the_class_costs_no_accuracy(prior, p, sd):
    X, y = simulate((30, 30, 30), p)
    X[:, -1] = y + sd * np.random.default_rng(1).standard_normal(90)
    fit = bl.BayesianLDA(parameter_prior=prior).fit(X, y)
    rows = np.where(np.arange(p) < p - 1, X[::6], np.nan)
    draws = fit.predict_proba_draws(rows)
    errors = np.maximum(draws.std(axis=0), 0.01) / np.sqrt(256)
    assert (np.abs(fit.predict_proba(rows) - draws.mean(axis=0)) < z_limit(45) * errors).all()


def test_intervals_and_bands_leave_out_their_share_of_all_the_draws():
    X, y = simulate((30, 30), 2)
    fit = bl.BayesianLDA().fit(X, y)
    few, every = (own.predict_proba_interval(X) for own in (fit, every_draw(fit)))
    draws = fit.predict_proba_draws(X)
    shares = [(draws < own.lower).mean(axis=0) for own in (few, every)]
    assert np.abs(shares[0] - shares[1]).max() < z_limit(10) * np.sqrt(0.025 * 0.975 / 1024)
    band = bl.boundary_band(fit, resolution=4)
    grid = band.log_odds.to_frame().reset_index().to_numpy()
    assert_allclose(grid[:, 2], fit.decision_function(grid[:, :2]), atol=1e-5)
    assert_allclose(
        1 / (1 + np.exp(-grid[:, 3])),
        fit.predict_proba_interval(grid[:, :2]).lower[:, 1],
        atol=1e-6,
    )


@pytest.mark.parametrize(("sizes", "p"), [((4, 3), 12), ((10, 6, 5), 40), ((3, 4, 3, 5), 6)])
@pytest.mark.parametrize("share", [0, 0.2, 0.7, 1])
def test_a_few_dimensions_give_the_law_of_drawn_coefficients(sizes, p, share):
    X, y = simulate(sizes, p, distance=4, rho=0.9)
    draws = bl.BayesianLDA(parameter_prior=bl.InverseWishartPrior(0.5)).fit(X, y).fit_.draws
    draws = draws.with_proportions(draws.pi[0])
    seen, rows = Seen.of(np.arange(p) < share * p), np.vstack([X[0], 2 * X[-1] + 1])
    rule = SpannedRule(draws.units, draws.law, draws.pi)
    ours = np.diff(rule.marginal(seen).scores(rows), axis=1).reshape(-1, 4, 4000)
    theirs = np.diff(draws.marginal(seen).scores(rows), axis=1).reshape(-1, 4000)
    for reflections, expected in zip(ours.round(9), theirs.round(9), strict=True):
        for own in reflections:  # each one's draws are independent
            assert stats.ks_2samp(own, expected).pvalue > 0.001 / (4 * len(ours))


@pytest.mark.parametrize(("prior", "p"), [(None, 4), (CONJUGATE, 4), (CONJUGATE, 100)])
def test_rows_with_gaps_are_explained_as_all_the_draws_would(prior, p):
    X, y = simulate((30, 30, 30), p)
    fit, rows = bl.BayesianLDA(parameter_prior=prior).fit(X, y), punch(X[::30], 0.3)
    few, every = (bl.explain(own, rows, 2, 0).parts for own in (fit, every_draw(fit)))
    sds = (every.upper - every.lower) / 4
    error = sds * np.sqrt(1 / 1024 + 1 / 4000)
    assert (np.abs(few.estimate - every.estimate) <= z_limit(rows.size) * error).all()
    assert_allclose((few.upper - few.lower).sum() / 4, sds.sum(), rtol=z_limit(1) / np.sqrt(1024))


def test_wide_rows_with_gaps_do_not_depend_on_their_batch():
    X, y = simulate((20, 20), 200, distance=5)
    fit, rows = bl.BayesianLDA().fit(X, y), punch(X[:4] + 0.5, 0.2)
    rows[1, np.isnan(rows[0])] = np.nan
    proba, draws = fit.predict_proba(rows), fit.predict_proba_draws(rows)
    assert_allclose(fit.predict_proba(rows[2:3])[0], proba[2], atol=1e-6)
    assert (
        np.abs(proba - draws.mean(axis=0)) < z_limit(4) * draws.std(axis=0) / np.sqrt(256)
    ).all()


@given(st.integers(0, 1000), st.integers(1, 6))
def test_elimination_is_lapacks_solve(seed, size):
    rng = np.random.default_rng(seed)
    roots, targets = rng.standard_normal((5, size + 2, size)), rng.standard_normal((5, size, 2))
    solved = solve_many((roots.mT @ roots).T.copy(), np.moveaxis(targets, 0, -1).copy())
    assert_allclose(np.moveaxis(solved, -1, 0), np.linalg.solve(roots.mT @ roots, targets))


@pytest.mark.parametrize("kind", ["bayes", "QDA", "Student", "stack"])
def test_a_thinned_fit_has_some_of_the_draws_and_saves(kind, tmp_path):
    X, y = simulate((30, 30, 30))
    fit = MAKERS[kind]().fit(X, y)
    thin, rows = fit.thinned(203), punch(X[::9], 0.2)
    few, every = (own.predict_proba_draws(X[:1])[:, 0, 0] for own in (thin, fit))
    assert len(few) == 200
    assert np.isclose(few[:, None], every, rtol=1e-9, atol=0).any(axis=1).all()
    assert thin.widening_ == fit.widening_
    thin.save(tmp_path / "thin.nc")
    assert_array_equal(bl.load(tmp_path / "thin.nc").predict_proba(rows), thin.predict_proba(rows))
    with pytest.raises(ValueError, match="draws must be a whole number from 40"):
        fit.thinned(3)


def test_two_hundred_draws_of_25_features_save_to_under_2_mb(tmp_path):
    bl.BayesianLDA().fit(*simulate((200, 200), 25)).thinned(200).save(tmp_path / "thin.nc")
    assert (tmp_path / "thin.nc").stat().st_size < 2e6
