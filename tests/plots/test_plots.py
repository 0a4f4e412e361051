import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.text import Text
from numpy.testing import assert_allclose

import bayes_lda as bl
from bayes_lda import plots
from tests.helpers import punch, simulate

NAMES, LABELS = [r"cost $\oops$", "_<b>rate</b>"], np.array([r"_$\no$", "<i>yes</i>"])


@pytest.fixture(scope="module")
def awkward():
    X, y = simulate((40, 20), 2)
    X, y = pd.DataFrame(punch(X, 0.03), columns=NAMES), LABELS[y]
    return bl.PluginLDA().fit(X, y), bl.BayesianLDA().fit(X, y), X, y


def contours(ax, filled):
    return [c for c in ax.collections if isinstance(c, ContourSet) and c.filled == filled]


def texts(ax):
    return [text.get_text() for text in ax.findobj(Text)]


def test_the_drawn_line_and_band_are_the_fits(default, default_bayes, default_plugin):
    band, line = (bl.boundary_band(fit, threshold=-1.5) for fit in (default_bayes, default_plugin))
    ax = plots.boundary(band, *default[:2], plugin=line)
    for contour, fit in zip(contours(ax, False), (default_bayes, default_plugin), strict=True):
        points = pd.DataFrame(contour.get_paths()[0].vertices, columns=["balance", "income"])
        assert_allclose(fit.decision_function(points), -1.5, atol=1e-3)
    edge = pd.DataFrame(
        contours(ax, True)[0].get_paths()[0].vertices, columns=["balance", "income"]
    )
    edge = edge[edge["income"].between(1e4, 6e4)]
    interval = default_bayes.predict_proba_interval(edge)
    nearest = np.minimum(abs(interval.lower[:, 1] - 0.1824), abs(interval.upper[:, 1] - 0.1824))
    assert np.median(nearest) < 1e-3
    assert "95% pointwise credible band" in texts(ax)


def test_every_plot_uses_its_axes_and_keeps_names_as_text(awkward):
    plugin, bayes, X, y = awkward
    checks = bl.check_assumptions(bayes, X, y)
    drawings = [
        (
            lambda ax: plots.boundary(bl.boundary_band(bayes, resolution=20), X, y, ax=ax),
            [*NAMES, *LABELS],
        ),
        (lambda ax: plots.boundary(bl.boundary_band(bayes, 0), X, y, ax=ax), [*NAMES, *LABELS]),
        (lambda ax: plots.boundary(bl.boundary_band(plugin), ax=ax), [*NAMES, "plug-in"]),
        (lambda ax: plots.roc(bl.roc_band(bayes, X, y, draws=50), ax=ax), LABELS[:1]),
        (lambda ax: plots.calibration(bl.calibration(bayes, X, y), ax=ax), LABELS[:1]),
        (lambda ax: plots.comparison(bl.compare(plugin, bayes, X, y), ax=ax), NAMES),
        (lambda ax: plots.confusion(bl.confusion(bayes, X, y), ax=ax), LABELS),
        (lambda ax: plots.explanation(bl.explain(bayes, X), 3, ax=ax), [*NAMES, *LABELS]),
        (lambda ax: plots.shared_covariance(checks, ax=ax), [checks.shared_covariance.verdict]),
        (lambda ax: plots.normality(checks, ax=ax), [checks.normality.verdict]),
    ]
    for draw, expected in drawings:
        figure, ax = plt.subplots()
        assert draw(ax) is ax
        figure.canvas.draw()  # raises if a name is read as mathematics
        assert all(name in "".join(texts(ax)) for name in expected)
        if legend := ax.get_legend():
            assert legend.get_window_extent().y1 < ax.bbox.y0
            assert len(ax.legend().get_texts()) == len(legend.get_texts())
            figure.canvas.draw()


def test_curves_and_points_share_one_legend(default, default_bayes, default_plugin):
    point = bl.operating_point(default_bayes, *default[2:], threshold=-1.5)
    ax = plots.roc(bl.roc_band(default_bayes, *default[2:], draws=50), label="one", points=point)
    plots.roc(bl.roc_band(default_plugin, *default[2:], draws=50), label="two", ax=ax)
    legend = [text.get_text()[:8] for text in ax.get_legend().get_texts()]
    assert legend == ["95% poin", "one: AUC", "log-odds", "two: AUC"]
    assert len({line.get_color() for line in ax.lines if line.get_gid() == "bayes_lda curve"}) == 2


def test_many_classes_get_a_region_each(iris, iris_bayes):
    for settings in ({"fisher": True}, {"features": 3}):
        ax = plots.boundary(bl.boundary_band(iris_bayes, resolution=25, **settings), *iris)
        assert len(contours(ax, True)) == 4


def test_rows_with_other_columns_are_refused(awkward):
    plugin, bayes, X, y = awkward
    band, line = (bl.boundary_band(fit, fisher=True) for fit in (bayes, plugin))
    with pytest.raises(ValueError, match="axes differ between fits"):
        plots.boundary(band, plugin=line)
    with pytest.raises(ValueError, match="same order"):
        plots.boundary(bl.boundary_band(plugin), X[NAMES[::-1]], y)


def test_results_print_and_escape_names(awkward):
    plugin, bayes, X, y = awkward
    results = [
        bl.boundary_band(bayes, 1),
        bl.roc_band(bayes, X, y, positive=LABELS[1], draws=50),
        bl.operating_point(bayes, X, y, positive=LABELS[1]),
        bl.calibration(bayes, X, y, positive=LABELS[1]),
        bl.compare(plugin, bayes, X, y),
        bl.canonical(bayes),
        bl.confusion(bayes, X, y),
        bl.explain(bayes, X),
        bl.class_distances(bayes, X),
    ]
    for result in results:
        assert "<b>" in repr(result) or "<i>" in repr(result)
        assert "&lt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert "<i>" not in result._repr_html_()
    assert "<b>rate" not in bayes._repr_html_()
    assert repr(bl.Interval(2004.449, 0.5, np.inf, 0.9)) == "2,004 (90% interval 0.5 to inf)"


def test_single_boundaries_are_those_of_single_draws(default, default_bayes):
    ax = plots.boundary(bl.boundary_band(default_bayes, resolution=20), draws=8)
    lines = contours(ax, False)[1:]
    assert len(lines) == 8
    for i, line in enumerate(lines):
        points = pd.DataFrame(line.get_paths()[0].vertices, columns=["balance", "income"])
        assert_allclose(default_bayes.predict_proba_draws(points)[500 * i], 0.5, atol=1e-9)


def test_shading_reaches_rows_far_past_the_default_grid(iris, iris_bayes):
    X = iris[0].copy()
    X.iloc[0, 2:] = 30
    ax = plots.boundary(bl.boundary_band(iris_bayes, [2, 3], resolution=10), X, iris[1])
    corners = contours(ax, True)[0].get_paths()[0].vertices
    assert ax.get_xlim()[1] > 30
    assert_allclose(
        [corners.min(axis=0), corners.max(axis=0)], np.transpose([ax.get_xlim(), ax.get_ylim()])
    )
    fixed = bl.boundary_band(iris_bayes, [2, 3], limits=[(0, 8), (0, 3)], resolution=10)
    ax = plots.boundary(fixed, X, iris[1])
    assert ax.get_xlim() == (0, 8)
    assert "rows outside the limits: 1" in texts(ax)


def test_captions_name_a_projection_and_show_no_rounding_error():
    X, y = simulate((20,) * 4, 4)
    X -= X.mean(axis=0)
    three, four = (bl.PluginLDA().fit(X[y < k], y[y < k]) for k in (3, 4))
    assert not plots.boundary(bl.boundary_band(three, fisher=True)).get_title("right")
    assert "projection on 2 of 3" in plots.boundary(bl.boundary_band(four, fisher=True)).get_title(
        "right"
    )
    assert (
        plots.boundary(bl.boundary_band(four, [0, 1])).get_title("right")
        == "Slice at x2 = 0, x3 = 0"
    )
    ax = plots.roc(bl.roc_band(bl.loo(four, X, y), positive=1, draws=20))
    assert any(text.startswith("1, left out: AUC") for text in texts(ax))


@pytest.mark.parametrize("own_figure", [True, False])
def test_long_names_and_fifty_classes_stay_on_the_figure(own_figure):
    X, y = simulate((6,) * 50, 3)
    X = pd.DataFrame(
        X, columns=[f"a very long name for a feature, {'and on ' * 8}{j}" for j in "abc"]
    )
    y = np.array([f"a rather long name for class {k} of fifty" for k in range(50)])[y]
    fit = bl.PluginLDA().fit(X, y)
    for draw in (
        lambda ax: plots.boundary(bl.boundary_band(fit, resolution=10), X, y, ax=ax),
        lambda ax: plots.confusion(bl.confusion(fit, X, y), ax=ax),
        lambda ax: plots.explanation(bl.explain(fit, X[:1]), ax=ax),
    ):
        ax = draw(None if own_figure else plt.subplots()[1])
        ax.figure.canvas.draw()
        whole, page = ax.get_tightbbox(), ax.figure.bbox.padded(1)
        assert page.contains(*whole.p0)
        assert page.contains(*whole.p1)
