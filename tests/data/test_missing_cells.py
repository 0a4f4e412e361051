import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss

from bayes_lda import BayesianLDA, InverseWishartPrior, PluginLDA
from tests.helpers import assert_same_posterior, log_joint, parameter_draws, punch, simulate


def test_plugin_prediction_equals_a_fit_without_the_missing_columns(iris):
    X, y = iris
    fit, few = PluginLDA().fit(X, y), X.iloc[:, [0, 3]]
    blanked = few.reindex(columns=X.columns)
    assert_allclose(fit.predict_proba(blanked), PluginLDA().fit(few, y).predict_proba(few))


def test_posterior_prediction_marginalises_each_draw(iris, iris_bayes):
    X = iris[0][::10].copy()
    X[:] = punch(X.to_numpy(), 0.4)
    draws = parameter_draws(iris_bayes)
    expected = [softmax(log_joint(x, *draws), axis=1).mean(axis=0) for x in X.to_numpy()]
    assert_allclose(iris_bayes.predict_proba(X), expected, atol=1e-6)


def test_an_empty_row_gets_the_priors_and_the_origin(make):
    X, y = simulate((40, 10))
    fit, rows = make().fit(X, y), np.vstack([X[0], np.full(3, np.nan), X[1]])
    assert_allclose(fit.predict_proba(rows)[1], fit.priors_, atol=1e-6)
    assert_allclose(fit.predict_proba(rows)[::2], fit.predict_proba(X[:2]), atol=1e-7)
    assert_allclose(fit.transform(rows)[1], 0)


def test_em_maximises_the_observed_likelihood():
    X, y = simulate((40, 30), 2)
    X = punch(X, 0.2)
    patterns = [(np.isnan(X) == gap).all(axis=1) for gap in ([0, 0], [0, 1], [1, 0])]

    def unpack(v):
        factor = np.array([[v[4], 0], [v[5], v[6]]])
        return v[:4].reshape(2, 2), factor @ factor.T

    def loss(v):
        means, covariance = unpack(v)
        return -sum(
            multivariate_normal(cov=covariance[np.ix_(seen, seen)])
            .logpdf((X - means[y])[rows][:, seen])
            .sum()
            for rows, seen in zip(patterns, ([0, 1], [0], [1]), strict=True)
        )

    means, covariance = unpack(minimize(loss, [0, 0, 0, 0, 1, 0, 1], jac="3-point").x)
    fit = PluginLDA(covariance="mle").fit(X, y)
    assert_allclose(fit.means_, means, atol=1e-5)
    assert_allclose(fit.covariance_, covariance, atol=1e-5)
    assert_allclose(fit.priors_, [4 / 7, 3 / 7])


def test_weights_and_batches_with_gaps_equal_one_fit():
    X, y = simulate((30, 30))
    X, weights = punch(X, 0.2), np.arange(60) % 4
    repeated = X.repeat(weights, 0), y.repeat(weights)
    batches = PluginLDA()
    for rows in np.array_split(np.arange(60), 5):
        batches.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    assert_allclose(batches.coef_, PluginLDA().fit(*repeated).coef_, rtol=1e-7)
    assert_same_posterior(BayesianLDA().fit(X, y, weights), BayesianLDA().fit(*repeated))


@pytest.mark.parametrize("estimator", [PluginLDA(), BayesianLDA()])
def test_using_incomplete_rows_beats_dropping_and_mean_imputation(estimator):
    gains = []
    for seed in range(4):
        X, y = simulate((1500, 1500), 6, distance=3, rho=0.9, seed=seed)
        holed, train = punch(X, 0.2, seed), np.arange(3000) % 50 == 0
        filled = np.where(np.isnan(holed), np.nanmean(holed[train], axis=0), holed)
        whole = train & ~np.isnan(holed).any(axis=1)
        ours, *others = (
            log_loss(y[~train], estimator.fit(table[rows], y[rows]).predict_proba(table[~train]))
            for table, rows in [(holed, train), (holed, whole), (filled, train)]
        )
        gains.append(np.subtract(others, ours))
    assert (np.mean(gains, axis=0) > 0).all()


def test_what_cannot_be_fitted_with_gaps_is_named():
    X, y = simulate()
    with pytest.raises(ValueError, match="missing cells.*impute"):
        BayesianLDA(parameter_prior=InverseWishartPrior()).fit(punch(X, 0.1), y)
    with pytest.raises(ValueError, match="whole numbers"):
        BayesianLDA().fit(punch(X, 0.1), y, np.full(60, 0.7))
    X[y == 1, 2] = np.nan
    with pytest.raises(ValueError, match="Class 1 has no observed value of 'x2'"):
        PluginLDA().fit(X, y)
