import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayes_lda import (
    BayesianLDA,
    InverseWishartPrior,
    PluginLDA,
    canonical,
    check_assumptions,
    typicality,
)
from tests.helpers import punch, simulate


def test_mass_canonical_values(iris):
    """R 4.2, MASS 7.3-58, whose signs are arbitrary."""
    report = canonical(PluginLDA().fit(*iris))
    assert_allclose(report.eigenvalues, [32.1919291983, 0.2853910426])
    assert_allclose(report.wilks_lambda, 0.02343863065)
    first = [0.8293776423, 1.5344730677, -2.2012116556, -2.8104603088]
    second = [-0.0241021489, -2.1645212347, 0.9319212100, -2.8391878530]
    assert_allclose(-report.scalings.T, [first, second])
    assert report.intervals.empty
    assert_allclose(
        canonical(PluginLDA(covariance="mle").fit(*iris)).eigenvalues, report.eigenvalues
    )


def test_tables_describe_the_projected_rows(iris):
    X, y = iris
    fit = PluginLDA().fit(X, y).set_output(transform="pandas")
    report, projected = canonical(fit), fit.transform(X)
    assert_allclose(report.centroids, projected.groupby(y).mean())
    both = X.join(projected)
    within = both - both.groupby(y).transform("mean")
    assert_allclose(report.structure, within.corr().iloc[:4, 4:])
    assert_allclose(
        report.standardised, report.scalings.mul(within.iloc[:, :4].std(ddof=3), axis=0)
    )
    assert_allclose(report.correlations**2, 1 - within.var().iloc[4:] / projected.var())


def test_bartletts_test_is_uniform_under_noise():
    values = [
        canonical(PluginLDA().fit(*simulate((20, 15, 10), distance=0, seed=seed))).p_values.iloc[0]
        for seed in range(150)
    ]
    assert stats.kstest(values, "uniform").pvalue > 0.001


@pytest.mark.filterwarnings("ignore::bayes_lda.DataWarning")
@pytest.mark.parametrize(("sizes", "p"), [((30, 20, 10), 4), ((100, 100), 8)])
def test_bartletts_test_is_uniform_under_noise_with_gaps(sizes, p):
    tables = (simulate(sizes, p, distance=0, seed=seed) for seed in range(150))
    fits = (PluginLDA().fit(punch(X, 0.3, seed + 1000), y) for seed, (X, y) in enumerate(tables))
    values = np.array([canonical(fit).p_values.iloc[0] for fit in fits])
    assert stats.kstest(values, "uniform").pvalue > 0.001
    assert stats.binomtest(np.sum(values < 0.05), 150, 0.05).pvalue > 0.001


def test_intervals_appear_only_on_axes_clear_of_noise(iris_bayes):
    bounds = canonical(iris_bayes).intervals.loc["LD1"].loc["eigenvalue"].iloc[0]
    assert 20 < bounds["lower"] < 32.19 < bounds["upper"] < 45
    assert canonical(BayesianLDA().fit(*simulate((100, 100), 5, distance=0))).intervals.empty


@pytest.mark.parametrize(
    ("estimator", "sizes", "p", "distance", "reason"),
    [
        (PluginLDA(), (100, 100), 3, 2, "a plug-in fit has no posterior"),
        (BayesianLDA(), (20, 20), 5, 2, "5 features need 50 rows, and there are 40"),
        (BayesianLDA(), (100, 100), 5, 0, "LD1: it is not clear of noise"),
        (BayesianLDA(), (60, 60), 10, 3, "eigenvalues or correlations: they need 200 rows"),
        (BayesianLDA(parameter_prior=InverseWishartPrior()), (100, 100), 3, 2, "conjugate prior"),
    ],
)
def test_the_report_says_why_an_interval_is_missing(estimator, sizes, p, distance, reason):
    (note,) = canonical(estimator.fit(*simulate(sizes, p, distance))).notes
    assert reason in note


def test_a_long_report_prints_its_largest_coefficients_first():
    X, y = simulate((200, 200), 80, distance=0, rho=0)
    X[:, 41] += 3 * y
    report = canonical(PluginLDA().fit(X, y))
    lines = repr(report).partition("the 15 largest of 80\n")[2].splitlines()
    assert lines[1].startswith("x41 ")
    assert len(report.standardised) == 80


def checked(X, y):
    return check_assumptions(PluginLDA().fit(X, y), X, y)


def test_checks_are_calibrated_on_data_from_the_model():
    results = [checked(*simulate((40, 12, 5), seed=seed)) for seed in range(30)]
    for name in ("shared_covariance", "normality"):
        values = [getattr(result, name).p_value for result in results]
        assert stats.kstest(values, "uniform").pvalue > 0.001
    assert sum(not result.ok for result in results) <= stats.binom(60, 0.01).ppf(0.999)


def test_each_check_fires_on_its_own_fault():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    noise = rng.standard_normal((300, 3))
    unequal = checked(noise * (1 + y[:, None]) + y[:, None], y)
    assert (unequal.shared_covariance.ok, unequal.normality.ok) == (False, True)
    assert "boundary is curved" in repr(unequal)
    heavy = checked(noise / np.sqrt(rng.chisquare(4, (300, 1)) / 4) + y[:, None], y)
    assert (heavy.shared_covariance.ok, heavy.normality.ok) == (True, False)
    assert "heavy-tailed" in repr(heavy)
    assert "skewed" in repr(checked(rng.gamma(4, size=(300, 3)) + y[:, None], y))


def test_too_few_rows_to_check_is_said():
    with pytest.raises(ValueError, match="at least 10 complete rows"):
        checked(*simulate((4, 4)))


def test_typicality_is_uniform_for_members_and_tiny_for_strangers():
    values = []
    for seed in range(200):
        X, y = simulate((6, 6), distance=100, rho=0.8, seed=seed)
        fit = PluginLDA().fit(X[1:], y[1:])
        values.append(typicality(fit, [X[0], [np.nan, *X[0, 1:]], X[0] + [30, -30, 30]]))
    whole, holed, stranger = np.transpose(values)
    assert stats.kstest(whole, "uniform").pvalue > 0.001
    assert stats.kstest(holed, "uniform").pvalue > 0.001
    assert stranger.max() < 0.01
    assert typicality(fit, punch(X[:1], 1)) == 1
