import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayes_lda import BayesianLDA, PluginLDA, auc_difference, calibration, operating_point, roc_band
from tests.helpers import simulate, z_limit


class Column(ClassifierMixin, BaseEstimator):
    """A classifier whose score is one column of X."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X=None, y=None):
        self.classes_ = np.array([0, 1])
        return self

    def decision_function(self, X):
        return np.asarray(X, dtype=float).reshape(len(X), -1)[:, self.column]


def test_auc_interval_is_near_delongs_on_default(default, default_plugin):
    X, y, X_test, y_test = default
    auc = roc_band(default_plugin, X_test, y_test).auc
    assert auc.estimate == pytest.approx(0.922718, abs=1e-6)
    # pROC 1.18's DeLong interval is symmetric; a bootstrap's leans away from 1.
    assert_allclose([auc.lower, auc.upper], [0.8797, 0.9657], atol=0.025)
    band = roc_band(BayesianLDA().fit(X[["balance"]], y), X_test[["balance"]], y_test)
    assert 0.07 < band.auc.upper - band.auc.lower < 0.12
    assert (band.upper - band.lower)[band.fpr == 0.1] > 0.2


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=40))
def test_curve_and_area_match_scikit_learn_with_ties(rows):
    scores, y = np.array([*rows, (3, True), (2, False)]).T
    band = roc_band(Column().fit(), scores, y, draws=100)
    assert band.auc.estimate == pytest.approx(roc_auc_score(y, scores))
    assert_allclose(band.tpr, np.interp(band.fpr, *roc_curve(y, scores)[:2]), atol=1e-12)
    assert (np.diff([band.lower, band.upper]) >= -1e-12).all()
    assert (band.lower <= band.tpr).all()
    assert (band.tpr <= band.upper).all()


@pytest.mark.parametrize(
    "scores",
    [np.arange(14), np.zeros(14), np.random.default_rng(0).random(14)],
    ids=["separated", "tied", "few"],
)
def test_width_is_never_zero_and_does_not_shrink_with_draws(scores):
    few, many = (
        roc_band(Column().fit(), scores, np.arange(14) >= 7, draws=d) for d in (1000, 5000)
    )
    assert (many.upper - many.lower)[1:150].min() > 0
    assert many.auc.upper - many.auc.lower > 0.1
    assert many.auc.lower == pytest.approx(few.auc.lower, abs=0.03)
    assert np.trapezoid(many.lower, many.fpr) < many.auc.lower
    assert many.auc.upper <= np.trapezoid(many.upper, many.fpr) + 1e-12


@pytest.mark.parametrize("n", [400, 40_000])
def test_bootstrap_spread_is_delongs(n):
    y = np.arange(n) % 2
    scores = np.random.default_rng(0).standard_normal(n) + y
    auc = roc_band(Column().fit(), scores, y).auc
    ranks = stats.rankdata(scores)
    placed = [(ranks[y == k] - stats.rankdata(scores[y == k])) / (n / 2) for k in (0, 1)]
    sd = np.sqrt(sum(part.var() for part in placed) / (n / 2))
    # The width of 2,000 draws' central 95% has a relative standard error of 2.2%.
    assert (auc.upper - auc.lower) / (2 * 1.96 * sd) == pytest.approx(1, abs=4 * 0.022)
    assert (auc.upper + auc.lower) / 2 == pytest.approx(auc.estimate, abs=0.3 * sd)


def test_simultaneous_band_contains_the_pointwise_one(default, default_plugin):
    narrow, wide = (roc_band(default_plugin, *default[2:], simultaneous=s) for s in (False, True))
    assert (wide.lower <= narrow.lower).all()
    assert (wide.upper >= narrow.upper).all()
    assert np.mean(wide.upper - wide.lower) > 1.3 * np.mean(narrow.upper - narrow.lower)


def test_the_positive_class_is_never_flipped():
    X, y = simulate()
    assert roc_band(PluginLDA().fit(X, 1 - y), X, y, draws=100).auc.upper < 0.5


@pytest.mark.parametrize(
    "classifier",
    [GaussianNB(), SVC(), make_pipeline(StandardScaler(), LogisticRegression()), PluginLDA()],
)
def test_any_classifier_one_class_against_the_rest(classifier):
    X, y = simulate((40, 40, 40), distance=1)
    classifier.fit(X, y)
    scores = getattr(classifier, "predict_proba", None) or classifier.decision_function
    band = roc_band(classifier, X, y, positive=1, draws=50)
    assert band.auc.estimate == pytest.approx(roc_auc_score(y == 1, scores(X)[:, 1]))
    with pytest.raises(ValueError, match="positive must name the class"):
        roc_band(classifier, X, y)


def test_unusable_test_rows_are_named(default, default_plugin):
    X, y = default[2:]
    with pytest.raises(ValueError, match="both of class 'Yes' and of the others"):
        roc_band(default_plugin, X[y == "No"], y[y == "No"])
    with pytest.raises(ValueError, match="Unknown labels 'no', 'yes'"):
        roc_band(default_plugin, X, y.str.lower())
    with pytest.raises(ValueError, match="draws must be a whole number from 20 to 50,000"):
        roc_band(default_plugin, X, y, draws=10**7)


def test_operating_point_on_default(default, default_plugin):
    point = operating_point(default_plugin, *default[2:], threshold=-1.5)
    assert point.confusion.to_numpy().tolist() == [[938, 26], [17, 19]]
    for name, (hits, misses) in {
        "sensitivity": (19, 17),
        "specificity": (938, 26),
        "precision": (19, 26),
    }.items():
        expected = [hits / (hits + misses), *stats.beta(hits + 0.5, misses + 0.5).interval(0.95)]
        assert_allclose(point.to_frame().loc[name], expected)
    nobody = operating_point(default_plugin, *default[2:], threshold=50)
    assert np.isnan(nobody.precision.estimate)
    assert nobody.sensitivity.lower == 0 < nobody.sensitivity.upper


def test_auc_difference_is_paired_and_covers():
    rng, y, runs = np.random.default_rng(0), np.arange(200) % 2, 300
    truth = stats.norm.cdf(1.2 / np.sqrt(2)) - stats.norm.cdf(1.2 / np.sqrt(2 * 1.25))
    intervals = []
    for _ in range(runs):
        score = rng.standard_normal(200) + 1.2 * y
        X = np.column_stack([score, score + 0.5 * rng.standard_normal(200)])
        intervals.append(auc_difference(Column(0).fit(), Column(1).fit(), X, y))
    covered = np.mean([i.lower < truth < i.upper for i in intervals])
    assert covered == pytest.approx(0.95, abs=z_limit(1) * np.sqrt(0.95 * 0.05 / runs))
    assert intervals[-1].estimate == pytest.approx(
        roc_auc_score(y, X[:, 0]) - roc_auc_score(y, X[:, 1])
    )


def test_calibration_matches_scikit_learn(default, default_bayes):
    from sklearn.calibration import calibration_curve

    result = calibration(default_bayes, *default[2:], bins=5)
    proba = default_bayes.predict_proba(default[2])[:, 1]
    observed, predicted = calibration_curve(
        default[3] == "Yes", proba, n_bins=5, strategy="uniform"
    )
    assert_allclose([result.observed.estimate, result.predicted], [observed, predicted])
