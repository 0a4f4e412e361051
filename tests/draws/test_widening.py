import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import bayes_lda as bl
from bayes_lda import BayesianLDA, PluginLDA
from examples.studies.short_runs import ShortRunLDA
from tests.helpers import punch, simulate, with_estimate


def heavy_tailed(sizes, p=3, seed=0):
    X, y = simulate(sizes, p, distance=3, seed=seed)
    means = np.array([X[y == k].mean(axis=0) for k in range(len(sizes))])[y]
    return means + (X - means) * np.random.default_rng(seed).lognormal(0, 0.6, (len(y), 1)), y


def test_it_is_the_bootstraps_sd_over_the_posteriors():
    X, y = heavy_tailed((3000, 2000))
    fit, rng = BayesianLDA().fit(X, y), np.random.default_rng(0)
    near = X[np.argsort(np.abs(fit.decision_function(X)))[:1000:10]]
    resamples = (rng.integers(5000, size=5000) for _ in range(400))
    resampled = [PluginLDA().fit(X[rows], y[rows]).decision_function(near) for rows in resamples]
    posterior = fit.idata_["posterior"]
    drawn = np.concatenate(
        posterior["coef"].values[:, :, 0] @ near.T + posterior["intercept"].values
    )
    expected = np.sqrt(np.mean(np.var(resampled, axis=0) / drawn.var(axis=0)))
    assert expected > 1.15
    # An sd from 400 resamples has a relative standard error of 3.5%.
    assert fit.widening_ == pytest.approx(expected, rel=3 * 0.035)


@pytest.mark.parametrize("share", [0, 0.1])
def test_normal_rows_are_hardly_widened(share):
    X, y = simulate((3000, 30_000, 200), 4)
    fit = BayesianLDA().fit(punch(X, share), y)
    assert 1 <= fit.widening_ < 1.05
    assert "widened" not in repr(bl.boundary_band(fit, resolution=2))


@pytest.mark.parametrize(("n", "p"), [(10, 3), (30, 10), (40, 500)])
def test_few_or_wide_normal_rows_are_hardly_widened(n, p):
    tables = (simulate((n // 2, n // 2), p, rho=0, seed=seed) for seed in range(20))
    factors = [ShortRunLDA().fit(*table).widening_ for table in tables]
    assert np.mean(factors) < 1.1
    assert max(factors) < 2


def test_it_is_measured_at_the_boundary_that_fixed_priors_give():
    X, y = heavy_tailed((300, 200))
    fixed = BayesianLDA(priors=[0.999, 0.001]).fit(X, y)
    assert fixed.widening_ == pytest.approx(BayesianLDA.from_idata(fixed.idata_, X, y).widening_)
    assert fixed.widening_ != pytest.approx(BayesianLDA().fit(X, y).widening_, rel=0.02)


@pytest.mark.parametrize("sizes", [(300, 200), (900, 600, 300)])
def test_every_interval_on_the_rule_is_stretched_and_says_so(sizes):
    X, y = heavy_tailed(sizes)
    fit, plugin = BayesianLDA().fit(X, y), PluginLDA().fit(X, y)
    plain, factor = with_estimate(fit, widening=1.0), fit.widening_
    assert factor > 1.1
    rows = X[fit.predict_proba(X).min(axis=1) > 1e-3][:20]

    def widths(own):
        probabilities = own.predict_proba_interval(rows)
        band = bl.boundary_band(own, resolution=5).log_odds
        summary = own.summary().filter(regex="^(coef|intercept)", axis=0)
        coefficients = bl.compare(plugin, own, X, y).coefficients
        axes = bl.canonical(own).intervals.query("statistic == 'standardised'")
        yield logit(probabilities.upper) - logit(probabilities.lower)
        yield band.upper - band.lower
        yield summary["eti95_ub"] - summary["eti95_lb"]
        yield from (table["upper"] - table["lower"] for table in (coefficients, axes))

    for wide, narrow in zip(widths(fit), widths(plain), strict=True):
        assert np.size(narrow)
        assert_allclose(wide, factor * narrow, rtol=1e-4)
    assert_allclose(fit.predict_proba(X), plain.predict_proba(X))
    for result in (
        bl.boundary_band(fit, 0),
        fit.predict_proba_interval(rows),
        bl.compare(plugin, fit, X, y),
    ):
        assert f"widened {factor:.2f}x" in repr(result)


def test_the_cutoff_ends_where_the_widened_band_does():
    X, y = heavy_tailed((600, 60), p=1)
    fit = BayesianLDA().fit(X, y)
    cutoff = bl.boundary_band(fit).cutoff
    assert cutoff.widening == fit.widening_ > 1.1
    ends = fit.predict_proba_interval([[cutoff.lower], [cutoff.upper]])
    assert_allclose(np.minimum(abs(ends.lower - 0.5), abs(ends.upper - 0.5)), 0, atol=1e-5)


def test_weights_batches_and_a_saved_fit_keep_it(tmp_path):
    X, y = heavy_tailed((300, 200))
    counts = np.resize([1, 0, 3], 500)
    repeated = BayesianLDA().fit(X.repeat(counts, 0), y.repeat(counts))
    assert BayesianLDA().fit(X, y, counts).widening_ == pytest.approx(repeated.widening_)

    whole = BayesianLDA().fit(X, y)
    batched = BayesianLDA().partial_fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2])
    assert batched.widening_ == pytest.approx(whole.widening_)

    whole.save(tmp_path / "fit.nc")
    resumed = bl.load(tmp_path / "fit.nc").partial_fit(X[:3], y[:3], sample_weight=np.zeros(3))
    assert resumed.widening_ == pytest.approx(whole.widening_)
    resumed.partial_fit(X[::100], y[::100])
    assert resumed.widening_ == pytest.approx(whole.widening_, rel=0.03)
