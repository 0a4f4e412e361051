"""Sampling weights. Whole numbers, which count rows, are tested beside each feature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier

from bayes_lda import BayesianLDA, LKJPrior, PluginLDA, loo, roc_band
from examples.studies.short_runs import ShortRunLDA
from tests.helpers import log_joint, parameter_draws, punch, simulate, z_limit

X, Y = simulate((30, 20, 15))
WEIGHTS = np.random.default_rng(0).uniform(2000, 20_000, len(Y))


@pytest.mark.parametrize("table", [X, punch(X, 0.1)])
def test_equal_fractions_are_no_weights_and_the_scale_does_not_matter(make, table):
    plain, summing_to_one = make().fit(table, Y), make().fit(table, Y, np.full(65, 1 / 65))
    assert_allclose(summing_to_one.predict_proba(X), plain.predict_proba(X), atol=1e-6)
    large, small = (make().fit(table, Y, WEIGHTS * factor) for factor in (1, 1e-9))
    assert_allclose(large.predict_proba(X), small.predict_proba(X), atol=1e-6)


def test_the_scatter_has_the_effective_size():
    fit = PluginLDA().fit(X, Y, WEIGHTS)
    means = np.array([np.average(X[k == Y], 0, WEIGHTS[k == Y]) for k in range(3)])
    residuals, effective = X - means[Y], WEIGHTS.sum() ** 2 / (WEIGHTS @ WEIGHTS)
    expected = (residuals.T * WEIGHTS) @ residuals / WEIGHTS.sum() * effective / (effective - 3)
    assert_allclose(fit.covariance_, expected)


def test_batches_equal_one_fit_even_if_one_has_whole_weights(make):
    weights = np.where(np.arange(65) % 2, WEIGHTS, WEIGHTS.round())
    fit = make().partial_fit(X[::2], Y[::2], sample_weight=weights[::2])
    fit.partial_fit(X[1::2], Y[1::2], sample_weight=weights[1::2])
    assert_allclose(fit.predict_proba(X), make().fit(X, Y, weights).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("share", [0, 0.2])
def test_intervals_cover(share):
    rng, y, covered = np.random.default_rng(0), np.arange(200) % 2, []
    probes = rng.standard_normal((20, 3)) + 0.5
    truth = 1 / (1 + np.exp(1.5 - probes.sum(axis=1)))
    for seed in range(60):
        table = punch(rng.standard_normal((200, 3)) + y[:, None], share, seed)
        fit = ShortRunLDA([0.5, 0.5], random_state=seed).fit(table, y, rng.uniform(2e3, 2e4, 200))
        interval = fit.predict_proba_interval(probes)
        covered.append(np.mean((interval.lower[:, 1] < truth) & (truth < interval.upper[:, 1])))
    error = np.std(covered) / np.sqrt(60)
    assert np.mean(covered) == pytest.approx(0.95, abs=z_limit(1) * error)


def test_adaboost(make):
    boosted = AdaBoostClassifier(make(), n_estimators=5, random_state=0).fit(X, Y)
    assert len(boosted.estimators_) > 1
    assert boosted.score(X, Y) > 0.75


@pytest.mark.parametrize("table", [X, punch(X, 0.05)])
def test_loo_of_counts_is_that_of_repeated_rows(table):
    counts = np.resize([1, 3, 2, 0], 65)
    weighted = loo(PluginLDA().fit(table, Y, counts), table, Y, counts)
    rows = table.repeat(counts, 0), Y.repeat(counts)
    repeated = loo(PluginLDA().fit(*rows), *rows)
    assert_allclose(weighted.log_proba.repeat(counts, 0), repeated.log_proba, atol=1e-6)
    assert_allclose(weighted.metrics, repeated.metrics, atol=1e-6)
    bands = (roc_band(result, positive=1, draws=50) for result in (weighted, repeated))
    assert_allclose(*(band.to_frame() for band in bands))


def test_loo_of_sampling_weights_leaves_the_whole_row_out():
    fit = PluginLDA(covariance="mle").fit(X, Y, WEIGHTS)
    others = PluginLDA(covariance="mle", priors=fit.priors_)
    expected = [
        others.fit(X, Y, WEIGHTS * (np.arange(65) != i)).predict_log_proba(X[[i]])[0]
        for i in range(65)
    ]
    assert_allclose(loo(fit, X, Y, WEIGHTS).log_proba, expected, atol=1e-9)
    with pytest.raises(ValueError, match="loo takes the same sample_weight"):
        loo(fit, X, Y)


def test_loo_of_a_weighted_posterior_agrees_with_refits():
    weights, prior = np.resize([1, 2, 4], 65), LKJPrior(mean=0, mean_scale=3, sd_scale=2)
    result = loo(BayesianLDA(parameter_prior=prior).fit(X, Y, weights), X, Y, weights)
    for i in (1, 32, 60):
        refit = BayesianLDA(parameter_prior=prior).fit(X, Y, weights - (np.arange(65) == i))
        drawn = softmax(log_joint(X[i], *parameter_draws(refit)), axis=1)
        tolerance = z_limit(9) * drawn.std(axis=0) * np.sqrt(2 / 1000)
        assert (np.abs(result.proba[i] - drawn.mean(axis=0)) < tolerance).all()
