import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_lda import BayesianLDA, DataWarning, LKJPrior, PluginLDA, typicality
from tests.helpers import punch, simulate


@pytest.fixture
def table():
    X, y = simulate((40, 40))
    return pd.DataFrame(X, columns=[*"abc"]), y


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        (lambda X: 0.0, "'extra' .constant"),
        (lambda X: 0.1, "'extra' .constant"),
        (lambda X: np.nan, "'extra' .constant or empty"),
        (lambda X: X.b, "'extra' .determined by 'b'"),
        (lambda X: 32 - 1.8e6 * X.b, "'extra' .determined by 'b'"),
        (lambda X: 1 - X.a - X.c, "'extra' .determined by 'a', 'c'"),
        (lambda X: (1 - X.a - X.c).astype("float32"), "'extra' .determined by 'a', 'c'"),
    ],
)
def test_a_redundant_column_changes_nothing_and_is_named_once(make, table, extra, reason):
    X, y = table
    wider = X.assign(extra=extra)
    with pytest.warns(DataWarning, match=reason) as caught:
        fit = make().fit(wider, y)
    assert len(caught) == 1
    assert_allclose(fit.predict_proba(wider), make().fit(X, y).predict_proba(X), atol=1e-6)
    assert not hasattr(fit, "coef_") or fit.coef_[0, 3] == 0


def test_ignored_columns_keep_their_means_and_covariances(table):
    X, y = table
    X = X.assign(total=X.a + 2 * X.b, seven=7.0)
    with pytest.warns(DataWarning):
        fit = PluginLDA().fit(X, y)
    assert_allclose(fit.means_, X.groupby(y).mean(), atol=1e-12)
    assert_allclose(fit.covariance_, (X[y == 0].cov() + X[y == 1].cov()) / 2, atol=1e-12)


def test_a_full_set_of_dummies(make, table):
    X, y = table
    X = X.join(pd.get_dummies(np.array([*"uvw"])[np.arange(80) % 3]))
    with pytest.warns(DataWarning, match="'w' .determined by 'u', 'v'"):
        fit = make().fit(X, y)
    fewer = X.drop(columns="w")
    assert_allclose(fit.predict_proba(X), make().fit(fewer, y).predict_proba(fewer), atol=1e-6)


@pytest.mark.parametrize(("p", "share"), [(3, 0.1), (15, 0.25)])
def test_redundancy_is_found_among_gaps(p, share):
    X, y = simulate((60, 60), p)
    X = punch(np.column_stack([X, X[:, 0] - X[:, 2]]), share)
    with pytest.warns(DataWarning, match=f"'x{p}' .determined by 'x0', 'x2'"):
        fit = PluginLDA().fit(X, y)
    X[:, 0] = np.where(np.isnan(X[:, 0]), X[:, p] + X[:, 2], X[:, 0])
    X[:, 2] = np.where(np.isnan(X[:, 2]), X[:, 0] - X[:, p], X[:, 2])
    assert_allclose(fit.coef_[:, :p], PluginLDA().fit(X[:, :p], y).coef_, rtol=1e-6)


def test_a_redundant_column_stands_in_for_missing_cells(make, table):
    X, y = table
    holed = X.assign(a=X.a.where(X.index % 4 == 0), fahrenheit=32 + 1.8 * X.a)
    with pytest.warns(DataWarning, match="'fahrenheit'"):
        fit = make().fit(holed, y)
    assert_allclose(fit.predict_proba(holed), make().fit(X, y).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("offset", "dtype"), [(170, "float32"), (1e11, "float64")])
def test_rounding_does_not_hide_a_sum(table, offset, dtype):
    X = (table[0] + offset).astype(dtype)
    with pytest.warns(DataWarning, match="'total' .determined by 'a', 'b'"):
        PluginLDA().fit(X.assign(total=X.a + X.b), table[1])


def test_a_copy_is_found_in_wide_data():
    X, y = simulate((7, 7), 40)
    wider = np.column_stack([X, -3 * X[:, 30]])
    with pytest.warns(DataWarning, match="'x40' .determined by 'x30'"):
        fit = PluginLDA(shrinkage="auto").fit(wider, y)
    assert_allclose(fit.coef_[:, :40], PluginLDA(shrinkage="auto").fit(X, y).coef_)


def test_a_column_that_gives_the_class_away_is_refused_by_name(make, table):
    X, y = table
    with pytest.raises(ValueError, match="'leak' is constant within each class"):
        make().fit(X.assign(leak=3.0 * y), y)
    with pytest.raises(ValueError, match="combination of 'a', 'leak' is constant within each"):
        make().fit(X.assign(leak=X.a + y), y)


def test_a_tiny_but_real_difference_between_columns_is_used(make):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    base = rng.standard_normal(200)
    X = np.column_stack([base, base + 4e-6 * (rng.standard_normal(200) + 6 * y)])
    assert make().fit(X, y).score(X, y) > 0.98


def test_repeated_rows_in_wide_data_keep_the_posterior_proper():
    X, y = simulate((4, 4), 10)
    weights = np.tile([1, 3], 4)
    assert BayesianLDA().fit(X, y, weights).diagnostics_.ok
    with pytest.raises(ValueError, match="improper"):
        BayesianLDA(parameter_prior=LKJPrior(eta=2)).fit(X, y, weights)


@pytest.mark.parametrize("dtype", ["float32", "float32[pyarrow]", "Float32", "Sparse[float32]"])
def test_precision_is_judged_column_by_column(make, dtype):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    start = 1.7e9 + rng.uniform(0, 3e7, 400).round()
    frame = pd.DataFrame({"start": start, "end": start + rng.normal(300 + 200 * y, 50).round()})
    narrow = pd.DataFrame(170 + rng.standard_normal((400, 2)), columns=[*"ab"], dtype="float32")
    frame = frame.join(narrow.assign(total=narrow.a + narrow.b).astype(dtype))
    with pytest.warns(DataWarning, match="learned: 'total' .determined by 'a', 'b'.[.]"):
        assert make().fit(frame, y).score(frame, y) > 0.95


@pytest.mark.filterwarnings("ignore::bayes_lda.DataWarning")
@pytest.mark.parametrize("concentration", [0.3, 1, 30])
def test_shares_rounded_to_six_decimals_are_typical(make, concentration):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    amounts = rng.gamma(concentration * (1 + y[:, None] * [0, 0, 1, 0.5]))
    shares = (amounts / amounts.sum(axis=1, keepdims=True)).round(6)
    assert np.median(typicality(make().fit(shares[:300], y[:300]), shares[300:])) > 0.3


@pytest.mark.filterwarnings("ignore::bayes_lda.DataWarning")
def test_a_row_that_breaks_a_constant_or_a_total_is_atypical(make, table):
    X, y = table
    X = X.assign(seven=7.0, total=X.a + X.b)
    fit, plain = make().fit(X, y), make().fit(table[0], y)
    assert_allclose(typicality(fit, X), typicality(plain, table[0]))
    assert_allclose(typicality(fit, X.assign(seven=np.nan)), typicality(plain, table[0]))
    for broken in (X.assign(seven=1e6), X.assign(total=X.total + 1)):
        assert not typicality(fit, broken).any()
