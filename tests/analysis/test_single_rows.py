"""What a fit says of one row: its draws, its evidence, its distances, and why."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import mahalanobis
from scipy.special import softmax

import bayes_lda as bl
from tests.helpers import (
    each_draw,
    every_draw,
    punch,
    scipy_log_joint,
    simulate,
    simulate_curved,
    unwidened,
    z_limit,
)

X, Y = simulate_curved(ratio=1.3)
ROWS = np.vstack([punch(X[::15], 0.25), np.full(3, np.nan)])


def test_every_estimator_agrees_with_its_own_predictions(make):
    fit = every_draw(make().fit(X, Y))
    ratio = bl.likelihood_ratio(fit, ROWS, 2, 0)
    assert_allclose(ratio.estimate * bl.likelihood_ratio(fit, ROWS, 0, 2).estimate, 1, rtol=1e-4)
    assert_allclose(
        bl.likelihood_ratio(fit.with_priors([0.8, 0.1, 0.1]), ROWS, 2, 0).to_frame(),
        ratio.to_frame(),
    )
    assert ratio.estimate[-1] == pytest.approx(1)
    pair = fit.with_priors([0.5 - 1e-13, 2e-13, 0.5 - 1e-13]).predict_log_proba(ROWS)
    assert_allclose(np.log(ratio.estimate), pair[:, 2] - pair[:, 0], atol=1e-3)

    why = bl.explain(fit, ROWS)
    assert_allclose(why.baseline.estimate + why.parts.estimate.sum(axis=1), why.log_odds.estimate)
    assert not why.parts.estimate[np.isnan(ROWS)].any()
    assert np.array_equal(why.first, fit.predict(ROWS))
    assert np.array_equal(bl.explain(fit, ROWS, second=1).second, np.ones(len(ROWS)))

    distances = bl.class_distances(fit, ROWS)
    assert_allclose(distances.typicality.max(axis=1), bl.typicality(fit, ROWS))
    assert not distances.distance.iloc[-1].any()
    if hasattr(fit, "widening_"):
        assert_allclose(
            fit.predict_proba_draws(ROWS).mean(axis=0), fit.predict_proba(ROWS), atol=1e-6
        )
    else:
        assert np.isnan([ratio.lower, why.log_odds.upper]).all()


@pytest.mark.filterwarnings("ignore::bayes_lda.ConvergenceWarning")
@pytest.mark.parametrize("settings", [{"pooling": 1}, {"pooling": 0.5, "tails": "student"}])
def test_draws_and_ratios_are_scipys(settings):
    fit = bl.BayesianQDA(draws=10, **settings).fit(X, Y)
    joint = np.array([[scipy_log_joint(x, *draw) for x in ROWS[:-1]] for draw in each_draw(fit)])
    assert_allclose(fit.predict_proba_draws(ROWS[:-1]), softmax(joint, axis=2), atol=1e-9)
    densities = joint - np.log([draw[0] for draw in each_draw(fit)])[:, None]
    bounds = np.quantile(densities[..., 1] - densities[..., 2], [0.05, 0.95], axis=0)
    ratio = bl.likelihood_ratio(unwidened(fit), ROWS[:-1], 1, 2, prob=0.9)
    expected = bl.Interval.around(np.log(ratio.estimate), bounds, 0.9)
    assert_allclose(np.log([ratio.lower, ratio.upper]), [expected.lower, expected.upper])


def test_rows_with_gaps_have_every_draw_when_few_matrices_are_stored(monkeypatch):
    monkeypatch.setattr("bayes_lda.draws.sampled.STORED_VALUES", 9 * 300)
    fit = every_draw(bl.BayesianLDA().fit(X, Y))
    draws = fit.predict_proba_draws(ROWS)
    assert fit.fit_.draws.stride > 1
    assert draws.shape == (4000, len(ROWS), 3)
    assert_allclose(draws.mean(axis=0), fit.predict_proba(ROWS), atol=1e-3)
    with pytest.raises(ValueError, match="up to 11,184 at a time"):
        fit.predict_proba_draws(np.zeros((12_000, 3)))


def test_linear_parts_are_coefficients_times_offsets():
    rows, y = simulate()
    fit = unwidened(bl.BayesianLDA().fit(rows, y))
    coef = np.concatenate(fit.idata_["posterior"]["coef"].values)
    drawn = coef * (rows[::10] - fit.means_.mean(axis=0))
    parts = bl.explain(fit, rows[::10]).parts
    assert_allclose(parts.estimate, drawn.mean(axis=0))
    assert_allclose([parts.lower, parts.upper], np.quantile(drawn, [0.025, 0.975], axis=0))
    assert_allclose(bl.explain(fit, rows[::10], 0).parts.lower, -parts.upper)


def test_quadratic_parts_are_shapley_values():
    fit = bl.PluginQDA().fit(X, Y)
    midway = fit.means_[[2, 1]].mean(axis=0)
    for row in ROWS[:4]:
        values = np.zeros(3)
        for order in permutations(range(3)):
            moved = np.tri(4, 3, -1, dtype=bool)[:, np.argsort(order)] | np.isnan(row)
            logs = fit.predict_log_proba(np.where(moved, row, midway))
            values[list(order)] += np.diff(logs[:, 2] - logs[:, 1]) / 6
        assert_allclose(bl.explain(fit, [row], 2, 1).parts.estimate[0], values, atol=1e-9)


def test_distances_are_mahalanobis():
    for fit in (bl.PluginLDA().fit(X, Y), bl.PluginQDA().fit(X, Y)):
        precisions = np.broadcast_to(np.linalg.inv(fit.covariance_), (3, 3, 3))
        expected = [mahalanobis(X[0], *own) for own in zip(fit.means_, precisions, strict=True)]
        assert_allclose(bl.class_distances(fit, X[:1]).distance.iloc[0], expected)


@pytest.mark.parametrize("estimator", [bl.PluginLDA(shrinkage="auto"), bl.PluginQDA(shrinkage=0.5)])
@pytest.mark.parametrize("rho", [0, 0.9])
def test_typicality_of_new_members_is_uniform_on_wide_tables(estimator, rho):
    values = []
    for seed in range(60):
        rows, y = simulate((31, 30), 120, rho=rho, seed=seed)
        fit = estimator.fit(rows[1:], y[1:])
        new = [rows[0], punch(rows[0], 0.3), 3 * rows[0]]
        values.append(bl.class_distances(fit, new).typicality[0])
    whole, holed, stranger = np.transpose(values)
    assert stats.kstest(whole, "uniform").pvalue > 0.001
    assert stats.kstest(holed, "uniform").pvalue > 0.001
    assert stranger.max() < 0.01


@pytest.mark.filterwarnings("ignore::bayes_lda.ConvergenceWarning")
@pytest.mark.parametrize(("p", "pooling"), [(12, 0.2), (12, 0.8), (25, 0.2)])
def test_class_covariances_from_few_rows_flag_few_members(p, pooling):
    flagged = []
    for seed in range(20):
        rows, y = simulate((215, 15), p, seed=seed)
        fit = bl.BayesianQDA(pooling, draws=25, chains=2).fit(rows[200:], y[200:])
        flagged.append(np.mean(bl.class_distances(fit, rows[:200]).typicality[0] < 0.05))
        assert bl.typicality(fit, 50 * rows[:200]).max() < 0.01
    assert np.mean(flagged) < 0.05 + z_limit(3) * stats.sem(flagged)


@pytest.mark.filterwarnings("ignore::bayes_lda.ConvergenceWarning")
def test_a_class_too_small_for_its_own_law_has_the_posteriors_typicality():
    rows, y = simulate((40, 2), 3, distance=20)
    fit = bl.BayesianQDA(0.0, draws=50).fit(rows, y)
    assert_array_equal(bl.typicality(fit, [rows[-1], 100 * rows[-1]]) < 0.01, [False, True])


def test_unknown_or_equal_classes_are_named(iris, iris_bayes):
    with pytest.raises(ValueError, match="'rose' is not among the classes"):
        bl.likelihood_ratio(iris_bayes, iris[0], "setosa", "rose")
    with pytest.raises(ValueError, match="must be different"):
        bl.explain(iris_bayes, iris[0], "setosa", "setosa")
