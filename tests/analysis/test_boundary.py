import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_lda import BayesianLDA, PluginLDA, boundary_band, compare
from tests.helpers import every_draw, log_joint, parameter_draws, simulate, unwidened


def grid_points(band):
    return np.stack(np.meshgrid(*band.axes, indexing="ij"), axis=-1).reshape(-1, len(band.axes))


def drawn_log_odds(fit, points):
    posterior = fit.idata_["posterior"]
    coef, intercept = (np.concatenate(posterior[name].values) for name in ("coef", "intercept"))
    return points @ coef[:, 0].T + intercept[:, 0]


def test_band_is_where_the_interval_holds_the_threshold(default_bayes):
    band = boundary_band(unwidened(default_bayes), threshold=-1.5, prob=0.9, resolution=41)
    lower, upper = np.quantile(
        drawn_log_odds(default_bayes, grid_points(band)), [0.05, 0.95], axis=1
    )
    assert_allclose(band.log_odds.lower.ravel(), lower, atol=1e-5)
    assert_allclose(band.log_odds.upper.ravel(), upper, atol=1e-5)
    assert_array_equal(band.undecided.ravel(), (lower < -1.5) & (upper > -1.5))
    assert band.undecided.any()


def test_simultaneous_band_holds_whole_surfaces(default_bayes):
    held = []
    for simultaneous in (False, True):
        band = boundary_band(unwidened(default_bayes), simultaneous=simultaneous, resolution=15)
        draws, bounds = drawn_log_odds(default_bayes, grid_points(band)), band.log_odds
        inside = (bounds.lower.reshape(-1, 1) <= draws) & (draws <= bounds.upper.reshape(-1, 1))
        held.append(inside.all(axis=0).mean())
    assert held[0] < 0.85
    assert held[1] == pytest.approx(0.95, abs=0.001)


def test_cutoff(default):
    X, y = default[0][["balance"]], default[1]
    line = boundary_band(PluginLDA().fit(X, y))
    assert line.cutoff.estimate == pytest.approx(2004.449, abs=1e-3)  # the published value
    assert not line.has_band
    assert not line.undecided.any()

    fit = unwidened(BayesianLDA().fit(X, y))
    cutoff = boundary_band(fit, threshold=-1.5).cutoff
    at_zero, at_one = drawn_log_odds(fit, np.array([[0.0], [1.0]]))
    crossings = (-1.5 - at_zero) / (at_one - at_zero)
    assert_allclose([cutoff.lower, cutoff.upper], np.quantile(crossings, [0.025, 0.975]), rtol=1e-5)
    at_estimate = fit.decision_function(pd.DataFrame({"balance": [cutoff.estimate]}))
    assert at_estimate == pytest.approx(-1.5, abs=1e-5)


def test_cutoff_is_unbounded_when_the_direction_is_unknown():
    X = np.tile(np.linspace(-1, 1, 10), 2)[:, None]
    cutoff = boundary_band(BayesianLDA().fit(X, np.arange(20) < 10)).cutoff
    assert (cutoff.lower, cutoff.upper) == (-np.inf, np.inf)


def test_a_slice_of_many_classes_shades_where_none_wins(iris, iris_bayes):
    names = iris[0].columns
    iris_bayes = unwidened(iris_bayes)
    band = boundary_band(iris_bayes, [names[3], 2], at={names[0]: 6.5}, resolution=12)
    assert band.view.held == pytest.approx({names[0]: 6.5, names[1]: iris[0][names[1]].mean()})
    draws = parameter_draws(iris_bayes)
    rows = [np.array([*band.view.held.values(), b, a]) for a, b in grid_points(band)]
    wins = np.array([np.bincount(log_joint(x, *draws).argmax(axis=1)).max() for x in rows]) / 4000
    clear = np.abs(wins - 0.95) > 1e-3
    assert_array_equal(band.undecided.ravel()[clear], wins[clear] < 0.95)
    assert 0 < band.undecided.mean() < 0.5


def test_the_fisher_plane_classifies_as_the_full_rule_does(iris):
    fit = PluginLDA().fit(*iris)
    projected = fit.transform(iris[0])
    point = projected[70]
    band = boundary_band(fit, fisher=True, limits=[(x, x + 1) for x in point], resolution=2)
    assert_allclose(band.view.coordinates(iris[0]), projected, atol=1e-12)
    logs = fit.predict_log_proba(iris[0])[70]
    assert band.log_odds.estimate[2, 0, 0] == pytest.approx(logs[2] - logs[1])


def test_centroid_regions_hold_their_share_of_the_draws(iris, iris_bayes):
    band = boundary_band(iris_bayes, fisher=True, resolution=2)
    means = pd.DataFrame(parameter_draws(iris_bayes)[1][:, 1], columns=iris[0].columns)
    offsets = iris_bayes.transform(means) - band.centroids[1]
    radii = np.linalg.norm(np.linalg.solve(band.centroid_roots[1], offsets.T), axis=0)
    assert np.mean(radii <= 1) == pytest.approx(0.95, abs=0.001)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"features": ["age"]}, "'age' not among"),
        ({"features": [0, 0]}, "different features"),
        ({"features": [0, 1], "at": {"income": 1}}, "at does not hold"),
        ({"at": {"income": np.nan}}, "finite number"),
        ({"prob": 95}, "between 0 and 1"),
        ({"limits": [(0, 1)]}, "2 finite"),
        ({"resolution": 10**6}, "from 2 to 1,000"),
        ({"fisher": True, "features": [0]}, "takes no features"),
    ],
)
def test_bad_arguments_are_named(default_bayes, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        boundary_band(default_bayes, **arguments)


def test_comparison_agrees_with_the_fits_and_scikit_learn():
    from sklearn import metrics

    X, y = simulate((200, 200), 2)
    plugin, bayes = PluginLDA().fit(X[::25], y[::25]), BayesianLDA().fit(X[::25], y[::25])
    bayes = every_draw(bayes)
    result = compare(plugin, bayes, X, y)
    assert_allclose(result.coefficients["plugin"], [*plugin.coef_[0], *plugin.intercept_])
    assert_allclose(result.coefficients["bayes"], [*bayes.coef_[0], *bayes.intercept_])
    for name, fit in {"plugin": plugin, "bayes": bayes}.items():
        proba = fit.predict_proba(X)[:, 1]
        scores = metrics.log_loss, metrics.brier_score_loss, metrics.roc_auc_score
        expected = [1 - fit.score(X, y), *(score(y, proba) for score in scores)]
        assert_allclose(result.metrics[name], expected, rtol=1e-6)

    rows, interval = result.rows, bayes.predict_proba_interval(X)
    assert_array_equal(
        rows.index[rows["disagree"]], np.flatnonzero(plugin.predict(X) != bayes.predict(X))
    )
    straddling = (interval.lower[:, 1] < 0.5) & (interval.upper[:, 1] > 0.5)
    assert_array_equal(rows.index[rows["undecided"]], np.flatnonzero(straddling))

    sds = np.sqrt(np.diag(plugin.covariance_))
    a, b = plugin.coef_[0] * sds, bayes.coef_[0] * sds
    cosine = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    at_middle = bayes.coef_[0] @ plugin.means_.mean(axis=0) + bayes.intercept_[0]
    expected = [np.degrees(np.arccos(cosine)), -at_middle / np.linalg.norm(b)]
    assert_allclose(result.boundaries.iloc[0], expected, atol=1e-7)
    with pytest.raises(TypeError, match="PluginLDA, first"):
        compare(bayes, plugin, X, y)
