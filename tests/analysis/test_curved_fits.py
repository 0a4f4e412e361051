"""The analyses, on class covariances, Student tails and stacks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

import bayes_lda as bl
from bayes_lda import BayesianLDA, BayesianQDA, PluginQDA, plots
from tests.helpers import (
    each_draw,
    scipy_log_joint,
    simulate,
    simulate_curved,
    small_stack,
    z_limit,
)

X, Y = simulate_curved((60, 40), degrees=6)
MODELS = [
    BayesianLDA(tails="student"),
    BayesianQDA(0.2),
    BayesianQDA(0.5, "student"),
    small_stack(),
]


@pytest.fixture(scope="module", params=MODELS, ids=["Student", "QDA", "both", "stack"])
def fit(request):
    return clone(request.param).fit(X, Y)


def test_the_band_is_the_intervals_on_its_grid(fit):
    band = bl.boundary_band(fit, [0, 2], at={1: 0.7}, resolution=4)
    first, second = (axis.ravel() for axis in np.meshgrid(*band.axes, indexing="ij"))
    points = np.column_stack([first, np.full(16, 0.7), second])
    interval = fit.predict_proba_interval(points)
    assert_allclose(band.log_odds.estimate.ravel(), fit.decision_function(points), atol=1e-4)
    lower = np.minimum(band.log_odds.lower, band.log_odds.estimate).ravel()
    assert_allclose(stats.logistic.cdf(lower), interval.lower[:, 1], atol=1e-5)


def test_one_feature_may_have_two_cutoffs():
    labels = np.repeat([0, 1], 400)
    table = np.random.default_rng(0).normal(0, 1 + 2 * labels)[:, None]
    truth = np.sqrt(2 * np.log(3) / (1 - 1 / 9)) * np.array([-1, 1])
    fit, plugin = BayesianQDA().fit(table, labels), PluginQDA().fit(table, labels)
    band = bl.boundary_band(fit, prob=0.999)
    assert band.cutoff is None
    assert repr(band).count("Cut-off") == 2
    for cutoff, true in zip(band.cutoffs, truth, strict=True):
        assert cutoff.upper - 0.8 < cutoff.lower < true < cutoff.upper
        assert fit.decision_function([[cutoff.estimate]]) == pytest.approx(0, abs=1e-5)
        ends = fit.predict_proba_interval([[cutoff.lower], [cutoff.upper]], prob=0.999)
        assert_allclose(
            np.abs([ends.lower[:, 1] - 0.5, ends.upper[:, 1] - 0.5]).min(0), 0, atol=1e-5
        )

    means, variances = plugin.means_.ravel(), plugin.covariance_.ravel()
    terms = np.array(
        [1 / variances, -2 * means / variances, means**2 / variances + np.log(variances)]
    )
    found = [cutoff.estimate for cutoff in bl.boundary_band(plugin).cutoffs]
    assert_allclose(found, np.sort(np.roots(np.diff(terms).ravel())), atol=1e-6)
    assert_allclose(band.densities[1], stats.norm(0, 3).pdf(band.axes[0]), atol=0.02)
    legend = plots.boundary(band, table, labels, plugin=bl.boundary_band(plugin)).get_legend()
    assert sum("cut-offs" in text.get_text() for text in legend.get_texts()) == 2


def test_a_narrow_class_inside_a_wide_one_has_both_its_cutoffs():
    labels = np.repeat([0, 1], 40)
    table = np.random.default_rng(0).normal(370 * labels, np.where(labels, 1, 1000))[:, None]
    cutoffs = bl.boundary_band(PluginQDA().fit(table, labels)).cutoffs
    assert_allclose([cutoff.estimate for cutoff in cutoffs], [366.3, 373.7], atol=1.5)


def test_a_cutoff_in_doubt_is_unbounded():
    table, labels = simulate((10, 10), 1, distance=0)
    cutoffs = bl.boundary_band(BayesianQDA(0).fit(table, labels)).cutoffs
    assert {(cutoff.lower, cutoff.upper) for cutoff in cutoffs} == {(-np.inf, np.inf)}


def test_leaving_out_agrees_with_refitting(fit):
    result, plain = bl.loo(fit, X, Y), fit.predict_proba(X)
    rows = np.argsort(np.abs(result.proba - plain)[:, 1])[-3:]
    for row in rows:
        again = clone(fit).fit(np.delete(X, row, 0), np.delete(Y, row))
        expected = again.predict_proba(X[[row]])[0, 1]
        # A probability's variance is under p(1 - p), and reweighting leaves 400 draws or more.
        error = np.sqrt(expected * (1 - expected) / 400)
        assert abs(result.proba[row, 1] - expected) < z_limit(3) * error
    own = np.arange(len(Y)), Y
    assert result.proba[own].mean() < plain[own].mean() - 0.003


def test_typicality_is_the_share_of_simulated_members_further_out():
    fit, rng = BayesianQDA(0.5, "student", draws=400).fit(X, Y), np.random.default_rng(0)
    row, shares = np.array([3, np.nan, -3]), []
    for _, mu, Sigma, degrees in each_draw(fit)[::4]:
        law = stats.multivariate_t(mu[1, ::2], Sigma[1, ::2, ::2], df=degrees)
        shares.append(np.mean(law.logpdf(law.rvs(200, random_state=rng)) < law.logpdf(row[::2])))
    error = np.std(shares) * np.sqrt(1 / 400 + 1 / 256)
    assert abs(bl.typicality(fit, row[None])[0] - np.mean(shares)) < z_limit(1) * error


def test_the_pointwise_likelihood_is_the_models_density():
    fit = BayesianQDA(0.5, "student", draws=400).fit(X, Y)
    idata = bl.pointwise_idata(fit, X, Y)
    expected = [
        scipy_log_joint(x, *each_draw(fit)[7])[k] for x, k in zip(X[::9], Y[::9], strict=True)
    ]
    assert_allclose(idata["log_likelihood"]["xy"][0, 7, ::9], expected)
    assert set(idata["log_prior"]) == {"mu", "Sigma", "degrees_of_freedom"}


def test_the_reports_leave_out_what_a_curve_lacks(fit):
    result = bl.compare(PluginQDA().fit(X, Y), fit, X, Y)
    assert result.metrics.loc["error", "bayes"] == pytest.approx(1 - fit.score(X, Y))
    assert "Coefficients" not in repr(result)
    with pytest.raises(ValueError, match="no coefficients"):
        plots.comparison(result)
    assert bl.canonical(fit).intervals.empty
    for band in (bl.boundary_band(fit, 0), bl.boundary_band(fit, resolution=8)):
        assert "credible band" in plots.boundary(band, X, Y).get_legend().get_texts()[-1].get_text()


def test_widening_is_the_bootstraps_sd_over_the_posteriors():
    table, labels = simulate_curved((1500, 1500), degrees=7)
    fit, rng = BayesianQDA(0).fit(table, labels), np.random.default_rng(0)
    near = table[np.argsort(np.abs(fit.decision_function(table)))[:600:10]]
    resamples = (rng.integers(3000, size=3000) for _ in range(400))
    resampled = [
        PluginQDA().fit(table[own], labels[own]).decision_function(near) for own in resamples
    ]
    interval = fit.predict_proba_interval(near, prob=0.6827)
    sds = np.diff(stats.logistic.ppf([interval.lower[:, 1], interval.upper[:, 1]]), axis=0) / 2
    assert fit.widening_ > 1.15
    # An sd from 400 resamples has a relative standard error of 3.5%.
    assert np.mean(np.var(resampled, axis=0) / sds**2) ** 0.5 == pytest.approx(1, abs=3 * 0.035)


def test_unequal_covariances_are_traced_to_their_class_and_feature():
    table, labels = simulate((80, 80, 80), 4, rho=0)
    frame = pd.DataFrame(table, columns=[*"abcd"])
    frame.loc[labels == 2, "c"] *= 3
    names = np.array(["u", "v", "w"])[labels]
    checks = bl.check_assumptions(BayesianLDA().fit(frame, names), frame, names)
    fault = checks.shared_covariance
    assert (fault.classes[0], fault.features) == ("w", ("c",))
    assert "class 'w' has" in fault.advice
    assert checks.remedy.startswith("BayesianQDA(")
    for better in (BayesianQDA(0), PluginQDA()):
        checks = bl.check_assumptions(better.fit(frame, names), frame, names)
        assert (checks.ok, checks.remedy) == (True, None)
    assert not bl.check_assumptions(BayesianQDA(0.9).fit(frame, names), frame, names).ok


def test_heavy_tails_are_traced_to_their_rows():
    table, labels = simulate_curved((100, 100), ratio=1, degrees=5)
    frame = pd.DataFrame(table, index=np.arange(200) + 1000)
    frame.loc[1150, 1] += 15
    checks = bl.check_assumptions(BayesianLDA().fit(frame, labels), frame, labels)
    assert (checks.normality.rows[0], checks.normality.features[0]) == (1150, "1")
    assert checks.remedy == 'BayesianLDA(tails="student")'
    assert repr(checks).endswith(f"Try {checks.remedy}.")


@pytest.mark.parametrize("model", [BayesianLDA(tails="student"), BayesianQDA(0, "student")])
def test_student_rows_pass_the_student_models_checks(model):
    ratio = 1 if isinstance(model, BayesianLDA) else 2
    tables = [simulate_curved((60, 60), ratio=ratio, degrees=5, seed=seed) for seed in range(8)]
    model = clone(model).set_params(draws=600)
    passes = [bl.check_assumptions(model.fit(*table), *table).ok for table in tables]
    # Two checks at the 1% level fail two tables of eight about once in a hundred times.
    assert sum(passes) >= 7


def test_skew_is_sent_to_the_stack_whose_heaviest_member_is_checked():
    table, labels = simulate((300, 300), distance=1)
    table = np.exp(table / 3)
    for tails in ("normal", "student"):
        checks = bl.check_assumptions(BayesianLDA(tails=tails).fit(table, labels), table, labels)
        assert checks.remedy == "BayesianStack()"
    stack = small_stack().fit(table, labels)
    checks = bl.check_assumptions(stack, table, labels)
    assert (checks.member, checks.remedy) == (stack.weights_.idxmax(), None)
