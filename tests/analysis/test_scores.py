"""Scores from plain numbers and from cross-validation, with weights and groups."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bayes_lda as bl
from tests.helpers import simulate, z_limit

SELECTING = make_pipeline(SelectKBest(k=2), bl.PluginLDA())


def reports(scores, **design):
    """Every number that the five analyses give."""
    band = bl.roc_band(scores, draws=50, **design)
    point = bl.operating_point(scores, sensitivity=0.7, **design)
    parts = [
        band.to_frame(),
        band.auc.to_frame(),
        point.to_frame(),
        point.threshold.to_frame(),
        bl.calibration(scores, bins=3, **design).to_frame(),
        bl.confusion(scores, **design).to_frame(),
    ]
    return np.concatenate([part.to_numpy().ravel() for part in parts])


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.integers(0, 3)), max_size=25))
def test_whole_weights_are_repeated_rows(rows):
    tenths, y, counts = np.array([*rows, (3, 1, 2), (4, 0, 2)]).T
    weighted = bl.from_scores(y, tenths / 10, sample_weight=counts)
    repeated = bl.from_scores(y.repeat(counts), tenths.repeat(counts) / 10)
    assert_allclose(reports(weighted), reports(repeated))
    assert_allclose(weighted.metrics, repeated.metrics)
    rivals = (
        bl.from_scores(y, tenths % 3),
        bl.from_scores(y.repeat(counts), tenths.repeat(counts) % 3),
    )
    first = bl.auc_difference(weighted, rivals[0], sample_weight=counts)
    assert_allclose(first.to_frame(), bl.auc_difference(repeated, rivals[1]).to_frame(), atol=1e-12)


@pytest.fixture(scope="module")
def marker():
    y = np.arange(80) % 2
    return y, stats.norm.cdf(np.random.default_rng(0).standard_normal(80) + y - 0.5)


def test_weights_that_are_alike_within_a_class_leave_its_rates_alone(marker):
    plain = bl.from_scores(*marker)
    weights = np.where(marker[0], 0.01, 7.5)
    for rate in ("sensitivity", "specificity"):
        ours, theirs = (bl.operating_point(plain, sample_weight=w) for w in (weights, None))
        assert_allclose(getattr(ours, rate).to_frame(), getattr(theirs, rate).to_frame())
    assert ours.precision.estimate < 0.01 < theirs.precision.estimate
    assert_allclose(
        reports(plain, sample_weight=weights), reports(plain, sample_weight=weights / 3.3)
    )


def test_groups_of_one_change_nothing_and_copies_in_a_group_add_nothing(marker):
    y, scores = marker
    plain = reports(bl.from_scores(y, scores))
    assert_allclose(reports(bl.from_scores(y, scores, groups=np.arange(80))), plain, atol=1e-9)
    copies = bl.from_scores(y.repeat(10), scores.repeat(10), groups=np.arange(80).repeat(10))
    single = bl.operating_point(bl.from_scores(y, scores))
    # The two differ by the factor 40/39 in an unbiased variance.
    assert_allclose(bl.operating_point(copies).to_frame()[:4], single.to_frame()[:4], atol=0.004)


def test_an_effect_that_varies_between_groups_of_both_classes_is_covered():
    rng, runs = np.random.default_rng(0), 150
    groups, y = np.arange(25).repeat(16), np.arange(400) % 2
    truth = stats.norm.cdf(0.5 / np.sqrt(2 + 2 * 0.8**2))
    covered = []
    for _ in range(runs):
        scores = rng.standard_normal(400) + 0.5 * y + (2 * y - 1) * rng.normal(0, 0.8, 25)[groups]
        bands = (
            bl.roc_band(bl.from_scores(y, scores), groups=own, draws=200) for own in (groups, None)
        )
        covered.append([band.auc.lower < truth < band.auc.upper for band in bands])
    grouped, ungrouped = np.mean(covered, axis=0)
    assert grouped > 0.95 - z_limit(1) * np.sqrt(0.95 * 0.05 / runs)
    assert ungrouped < 0.75


def test_plain_scores_keep_their_scale_class_and_index():
    y = pd.Series(["bad", "good"] * 10, index=list("abcdefghijklmnopqrst"))
    level = 40 + 10 * (y == "bad") + np.arange(20)
    scores = bl.from_scores(y, level, positive="bad")
    point = bl.operating_point(scores, threshold=55)
    assert (point.positive, point.sensitivity.estimate) == ("bad", np.mean(level[y == "bad"] > 55))
    assert scores.to_frame().equals(pd.DataFrame({"truth": y, "bad": 1.0 * level}))
    assert "predict(" not in repr(point)
    for call, message in [
        (lambda: bl.operating_point(scores), "no natural cut"),
        (lambda: bl.confusion(scores), "no natural cut"),
        (lambda: bl.calibration(scores), "no probabilities"),
        (lambda: bl.roc_band(scores, positive="good"), "higher for class 'bad'"),
        (lambda: bl.roc_band(scores, groups=level[::-1]), "different orders"),
        (lambda: bl.roc_band(y, level), "from_scores"),
        (lambda: bl.from_scores(y, level[::-1]), "different orders"),
        (lambda: bl.from_scores(level, y), "must be numbers"),
        (lambda: bl.from_scores(y, level.where(level < 68)), "NaN at row positions 18"),
        (lambda: bl.from_scores(np.arange(20) % 3, level), "needs two classes"),
        (lambda: bl.from_scores(y, level, groups=[None, *range(19)]), "missing at row positions 0"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


def test_a_frame_of_probabilities_goes_by_label(iris):
    fit = bl.PluginLDA().fit(*iris)
    frame = pd.DataFrame(fit.predict_proba(iris[0]), columns=fit.classes_).iloc[:, ::-1]
    scores = bl.from_scores(iris[1], frame)
    assert_array_equal(scores.predicted, fit.predict(iris[0]))
    assert scores.metrics["log_loss"] == pytest.approx(
        metrics.log_loss(iris[1], frame.iloc[:, ::-1])
    )
    with pytest.raises(ValueError, match="one column for each label"):
        bl.from_scores(iris[1], frame.rename(columns=str.upper))


@pytest.mark.parametrize("estimator", [SELECTING, LogisticRegression(), KNeighborsClassifier()])
def test_cross_predict_is_scikit_learns(estimator):
    X, y = simulate((30, 21), 6, distance=1)
    cv = StratifiedKFold(5, shuffle=True, random_state=1)
    scores = bl.cross_predict(estimator, pl.DataFrame(X), y, cv)
    expected = cross_val_predict(estimator, X, y, cv=cv, method="predict_proba")
    assert_allclose(scores.proba, expected, atol=1e-12)
    assert_array_equal(scores.predicted, cross_val_predict(estimator, X, y, cv=cv))
    auc = bl.roc_band(scores, draws=20).auc.estimate
    assert auc == pytest.approx(metrics.roc_auc_score(y, expected[:, 1]))
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize(
    "estimator", [SVC(), VotingClassifier([("a", SVC()), ("b", bl.PluginLDA())])]
)
def test_a_classifier_with_no_probabilities_still_gives_its_table(estimator, iris):
    cv = StratifiedKFold(3)
    scores = bl.cross_predict(estimator, *iris, cv)
    expected = metrics.confusion_matrix(iris[1], cross_val_predict(estimator, *iris, cv=cv))
    assert_array_equal(bl.confusion(scores).counts, expected)
    assert "log_loss" not in scores.metrics


def test_weights_reach_each_step_and_jobs_change_nothing():
    X, y = simulate()
    weights, cv = np.arange(60) % 4, list(KFold(3, shuffle=True, random_state=0).split(X))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    scores = bl.cross_predict(pipeline, X, y, cv, sample_weight=weights, n_jobs=2)
    for train, test in cv:
        fit = clone(pipeline).fit(X[train.repeat(weights[train])], y[train.repeat(weights[train])])
        assert_allclose(scores.proba[test], fit.predict_proba(X[test]), atol=1e-6)
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        bl.cross_predict(KNeighborsClassifier(), X, y, sample_weight=weights)


def test_groups_stay_whole_or_the_call_is_refused():
    X, y = simulate()
    groups = np.array(list("abcdef")).repeat(10)
    search = GridSearchCV(
        bl.PluginLDA(), {"shrinkage": [0, 1]}, cv=GroupKFold(2), error_score="raise"
    )
    mixed = np.arange(60) % 6
    scores = bl.cross_predict(make_pipeline(StandardScaler(), search), X, y, groups=mixed)
    assert (pd.crosstab(mixed, scores.folds) > 0).sum(axis=1).eq(1).all()
    for call, message in [
        (lambda: bl.cross_predict(SELECTING, X, y, KFold(4), groups), "others of their group"),
        (lambda: bl.roc_band(bl.loo(bl.PluginLDA().fit(X, y), X, y), groups=groups), "others of"),
        (lambda: bl.cross_predict(SELECTING, X, y, ShuffleSplit(3)), "exactly once"),
        (lambda: bl.cross_predict(SELECTING, X, y, groups=y), "has one row, group or fold"),
        (lambda: bl.cross_predict(SELECTING, X, y, cv=1), "cv must be a whole number"),
        (lambda: bl.loo(SELECTING, X.repeat(100, 0), y.repeat(100)), "6,000 refits"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_loo_refits_a_whole_pipeline():
    X, y = simulate((10, 10), 30, distance=0)
    expected = cross_val_predict(SELECTING, X, y, cv=LeaveOneOut(), method="predict_proba")
    result = bl.loo(clone(SELECTING).fit(X, y), X, y)
    assert_allclose(result.proba, expected)
    assert result.refitted.all()
    assert result.worth < bl.loo(bl.PluginLDA().fit(X[:, :2], y), X[:, :2], y).worth


def test_loo_leaves_groups_out_together(make):
    X, y = simulate((24, 24), 2)
    groups = np.arange(48) // 12 + 10 * (np.arange(48) % 12 < 2)
    groups = np.where(groups >= 10, 9, groups)
    result = bl.loo(make().fit(X, y), X, y, groups=groups)
    estimator = make(priors=[0.5, 0.5]) if not hasattr(make(), "random_state") else make()
    cv = LeaveOneGroupOut()
    expected = cross_val_predict(estimator, X, y, groups=groups, cv=cv, method="predict_proba")
    # A probability's sd over draws is under 0.25 here, and each side has over 400 effective draws.
    tolerance = (
        z_limit(48) * 0.25 * np.sqrt(2 / 400) if hasattr(estimator, "random_state") else 1e-9
    )
    assert_allclose(result.proba, expected, atol=tolerance)


@pytest.mark.parametrize("rival", [LogisticRegression(), FixedThresholdClassifier(bl.PluginLDA())])
def test_a_fold_that_takes_one_class_away_favours_no_classifier(rival):
    groups = np.arange(12).repeat(10)
    y, differences = groups % 2, []
    for seed in range(8):
        X = np.random.default_rng(seed).standard_normal((120, 3))
        both = (bl.cross_predict(own, X, y, 12, groups) for own in (bl.PluginLDA(), rival))
        differences.append(bl.auc_difference(*both).estimate)
    assert np.abs(differences).max() < 0.03


@pytest.mark.parametrize("positives", [7, 12, 20])
def test_a_classifier_that_knows_only_the_proportions_ranks_nothing(positives):
    X, y = simulate((40 - positives, positives), distance=0)
    assert bl.loo(DummyClassifier(), X, y).metrics["auc"] == 0.5


def test_scores_of_other_rows_are_not_paired(marker):
    y, scores = marker
    order = np.roll(np.arange(80), 2)
    first = bl.from_scores(pd.Series(y), scores)
    for other in (bl.from_scores(y[::-1], scores), bl.from_scores(pd.Series(y)[order], scores)):
        with pytest.raises(ValueError, match="same rows, in the same order"):
            bl.auc_difference(first, other)
    fit = bl.PluginLDA().fit(scores[:, None], y)
    assert bl.auc_difference(fit, first, scores[:, None], y).estimate == 0


def test_confusion_is_scikit_learns_with_jeffreys_intervals():
    X, y = simulate((30, 20, 10), distance=1)
    y = np.array(["b", "a", "c"])[y]
    fit = bl.PluginLDA().fit(X, y)
    for decision in (
        {},
        {"threshold": -2, "positive": "c"},
        {"costs": [[0, 1, 1], [1, 0, 1], [9, 9, 0]]},
    ):
        table, predicted = bl.confusion(fit, X, y, **decision), fit.predict(X, **decision)
        assert_array_equal(table.counts, metrics.confusion_matrix(y, predicted))
        counts = metrics.multilabel_confusion_matrix(y, predicted).reshape(3, 4)
        for label, (tn, fp, fn, tp) in zip("abc", counts, strict=True):
            pairs = {"sensitivity": (tp, fn), "specificity": (tn, fp), "precision": (tp, fp)}
            for rate, (hits, misses) in pairs.items():
                share = hits / (hits + misses)
                lower, upper = stats.beta(hits + 0.5, misses + 0.5).interval(0.95)
                expected = [share, min(lower, share), max(upper, share)]
                assert_allclose(table.to_frame().loc[(rate, label)], expected)
        grouped = bl.confusion(fit, X, y, groups=np.arange(60), **decision)
        assert_allclose(grouped.to_frame(), table.to_frame())


def test_tables_keep_class_names_and_the_rows_index(iris, iris_bayes):
    index = pd.MultiIndex.from_product([["north", "south"], range(75)], names=["site", "plant"])
    X = iris[0].set_axis(index)
    interval = iris_bayes.predict_proba_interval(X)
    assert interval.to_frame().loc[("south", 58, "virginica"), "lower"] == interval.lower[133, 2]
    table = bl.loo(iris_bayes, X, iris[1]).to_frame()
    assert table.index.equals(index)
    assert list(table) == ["truth", "predicted", "setosa", "versicolor", "virginica"]
    for record in (bl.class_distances(iris_bayes, X), bl.explain(iris_bayes, X)):
        assert record.to_frame().index.names[:2] == ["site", "plant"]
