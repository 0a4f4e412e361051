import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import ndtr
from sklearn.feature_selection import RFE
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import bayes_lda as bl
from bayes_lda.inference.forward import ForwardSearch
from tests.helpers import punch, simulate


@given(st.integers(0, 1000), st.integers(2, 4))
def test_the_search_scores_each_subset_as_a_solve_does(seed, n_classes):
    rng = np.random.default_rng(seed)
    means, roots = rng.standard_normal((3, n_classes, 7)), rng.standard_normal((3, 5, 7))
    sources, pairs = np.array([0, 1, 1, 1, 2, 3, 3]), np.triu_indices(n_classes, 1)
    search = ForwardSearch(means, roots, 0.5, sources, np.zeros(len(pairs[0])), 0)
    for _ in range(4):
        errors = search.errors()
        for i, column in np.argwhere(~search.taken):
            own = search.taken[i][sources] | (sources == column)
            matrix = roots[i][:, own].T @ roots[i][:, own] + 0.5 * np.eye(own.sum())
            shifts = (means[i][pairs[0]] - means[i][pairs[1]])[:, own]
            squares = np.vecdot(shifts, np.linalg.solve(matrix, shifts.T).T)
            assert errors[i, column] == pytest.approx(ndtr(-np.sqrt(squares / 2)).mean())
        search.take(errors.argmin(axis=1))


def planted(n, p, seed=0):
    """Column 0 separates the classes, and 1 is only the noise in it. No other column matters."""
    rng = np.random.default_rng(seed)
    y, X = np.arange(n) % 2, rng.standard_normal((n, p))
    X[:, 0] = 1.5 * y + X[:, 1] + 0.7 * X[:, 0]
    return X, y


@pytest.mark.parametrize(("p", "estimator"), [(8, bl.BayesianLDA(draws=400)), (180, None)])
def test_a_column_that_helps_only_beside_another_is_found(p, estimator):
    X, y = planted(300, p)
    selector = bl.PanelSelector(3, estimator).fit(X * 10.0 ** (np.arange(p) % 5), y)
    assert selector.path_["feature"].tolist()[:2] == ["x0", "x1"]
    assert selector.frequencies_.sum() == pytest.approx(3)
    assert selector.frequencies_.nlargest(2).sort_index().index.tolist() == ["x0", "x1"]
    assert selector.frequencies_["x0"] > 0.9
    # The true AUCs, which 300 held-out rows show to a standard error of under 0.025.
    truth = ndtr(1.5 / np.sqrt(2 * np.array([1.49, 0.49])))
    assert_allclose(selector.path_["auc"][:2], truth, atol=0.075)


def test_categories_go_whole_and_many_levels_win_nothing():
    X, y = planted(400, 3)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(punch(X, 0.05), columns=["a", "b", "c"]).assign(
        weak=rng.standard_normal(400) + 0.5 * y,
        site=rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 400),
        grade=np.where(rng.random(400) < 0.2 + 0.5 * y, "high", rng.choice(["low", "mid"], 400)),
    )
    pipeline = make_pipeline(bl.PanelSelector(4), bl.PluginLDA()).fit(frame, y)
    assert list(pipeline[0].transform(frame)) == ["a", "b", "weak", "grade"]
    assert roc_auc_score(y, pipeline.decision_function(frame)) > 0.9
    with pytest.raises(ValueError, match="same order"):
        pipeline[0].transform(frame.iloc[:, ::-1])


def test_the_path_keeps_groups_whole():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(8)
    X = rng.standard_normal((40, 60))[groups] + 0.2 * rng.standard_normal((320, 60))
    leaky, honest = (bl.PanelSelector().fit(X, groups % 2, groups=own) for own in (None, groups))
    # Forty subjects show an AUC of 1/2 to a standard error of 0.09.
    assert honest.path_["auc"].iloc[-1] < 0.5 + 2 * 0.09 < leaky.path_["auc"].iloc[-1]


def test_a_failed_fit_changes_nothing():
    X, y = planted(60, 4)
    selector = bl.PanelSelector(9).fit(X, y)
    path = selector.path_
    assert len(path) == 4
    for settings, message in [
        ({"n_features": 0}, "whole number"),
        ({"estimator": bl.PluginLDA()}, "normal tails"),
    ]:
        with pytest.raises(ValueError, match=message):
            selector.set_params(**{"n_features": 2} | settings).fit(X[:, :2], y)
        assert selector.path_ is path
        assert selector.n_features_in_ == 4


def test_importances_are_the_sds_of_the_terms_in_any_units(make_linear):
    X, y = planted(200, 5)
    units = np.array([1e4, 1e4, 1, 1e-3, 1])
    fit = make_linear().fit(X * units, y)
    sds = np.sqrt(np.diag(bl.PluginLDA().fit(X * units, y).covariance_))
    assert_allclose(fit.feature_importances_, np.abs(fit.coef_[0]) * sds)
    rfe = RFE(make_linear(), n_features_to_select=2, importance_getter="feature_importances_")
    assert rfe.fit(X * units, y).get_support(indices=True).tolist() == [0, 1]


def test_a_category_has_one_importance_over_the_pairs_of_classes():
    X, y = simulate((60, 60, 60), 2)
    frame = pd.DataFrame({"size": X[:, 0], "grade": pd.qcut(X[:, 1], 3, labels=list("abc"))})
    fit = bl.PluginLDA().fit(frame, y)
    terms = pd.get_dummies(frame["grade"], drop_first=True) @ fit.coef_[:, 1:].T
    within = (terms - terms.groupby(y).transform("mean")).to_numpy()
    squares = [
        np.square(within[:, a] - within[:, b]).sum() / 177 for a, b in [(0, 1), (0, 2), (1, 2)]
    ]
    assert fit.feature_importances_.shape == (2,)
    assert fit.feature_importances_[1] == pytest.approx(np.sqrt(np.mean(squares)))
    assert not hasattr(bl.PluginQDA().fit(X, y), "feature_importances_")
