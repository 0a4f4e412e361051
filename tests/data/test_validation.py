import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_lda import PluginLDA
from tests.helpers import simulate

X, Y = simulate((10, 10))
FRAME = pd.DataFrame(X, columns=[*"abc"])


@pytest.mark.parametrize(
    ("features", "labels", "cause"),
    [
        (X[[0, 10]], [0, 1], "more rows than classes"),
        (X, np.zeros(20), "one class"),
        (X[:0], [], "0 sample"),
        (X, Y[1:], "20 rows and 19 labels"),
        (X, X[:, 0], "continuous"),
        (X, ["u", np.nan, *"uv" * 9], "missing labels.*positions 1"),
        (X, pd.Series([*Y[1:], None], dtype="Int64"), "missing labels.*positions 19"),
        (X, ["u", 1] * 10, "mixes text"),
        (X, np.column_stack([Y, Y]), "1d array"),
        (FRAME.assign(b=np.where(np.arange(20) == 4, np.inf, 1)), Y, "infinity.*'b'.*positions 4"),
        (FRAME.assign(town="Oslo"), Y, "not numeric: 'town'.*get_dummies"),
        (FRAME.assign(code=pd.Categorical(Y)), Y, "not numeric: 'code'"),
        (FRAME.assign(day=pd.Timestamp("2020-01-01")), Y, "not numeric: 'day'"),
        (FRAME.set_axis([*"aab"], axis=1), Y, "more than one column named 'a'"),
        (FRAME.assign(b=FRAME.b * 1e200), Y, "'b' holds values too large"),
        (X[:, 0], Y, "Reshape"),
        (X * 0, Y, "Every column of X is constant"),
    ],
)
def test_bad_tables_are_refused_by_cause(make, features, labels, cause):
    with pytest.raises(ValueError, match=cause):
        make().fit(features, labels)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (Y * 0, "weight is zero"),
        (Y - 0.5, "negative"),
        (Y[1:], "shape"),
        (Y * 0 + 0.05, "counts rows"),
    ],
)
def test_bad_weights_are_refused(make, weights, cause):
    with pytest.raises(ValueError, match=cause):
        make().fit(X, Y, weights)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array(["yes", "no"])[Y], ["no", "yes"]),
        (pd.Series(Y == 0), [False, True]),
        (pd.Series(Y == 0, dtype="boolean"), [False, True]),
        (pd.Series(2**60 + 1 - Y, dtype="Int64"), [2**60, 2**60 + 1]),
        (pd.Categorical.from_codes(Y, ["z", "a", "unused"]), ["a", "z"]),
        (pl.Series(np.array(["yes", "no"])[Y]), ["no", "yes"]),
    ],
)
def test_labels_come_back_as_given(make, labels, classes):
    fit = make().fit(X, labels)
    assert fit.classes_.tolist() == classes
    assert type(fit.predict(X).tolist()[0]) is type(classes[0])
    assert fit.predict_proba(X)[:10, 1].mean() > 0.7


def test_every_kind_of_table_gives_one_answer():
    holed = FRAME.mask(np.eye(20, 3, dtype=bool))
    expected = PluginLDA().fit(holed.to_numpy(), Y).predict_proba(holed.to_numpy())
    masked = np.ma.array(X, mask=holed.isna())
    nullable = holed.astype("Float64")
    for table in (holed, nullable, nullable.astype(object), pl.from_pandas(holed), masked):
        assert_allclose(PluginLDA().fit(table, Y).predict_proba(table), expected)


def test_single_precision_and_integers_are_read_as_float64(make):
    for narrow in ((X + 1e4).astype(np.float32), (X * 20).astype(np.int8)):
        wide = narrow.astype(float)
        assert_array_equal(
            make().fit(narrow, Y).predict_proba(narrow), make().fit(wide, Y).predict_proba(wide)
        )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (FRAME[[*"bac"]], "same order"),
        (FRAME[[*"ab"]], "missing:\n- c"),
        (FRAME.assign(d=1), "unseen at fit time:\n- d"),
        (FRAME.assign(c=np.inf), "infinity in columns 'c'"),
    ],
)
def test_bad_tables_are_refused_when_predicting(make, table, cause):
    with pytest.raises(ValueError, match=cause):
        make().fit(FRAME, Y).predict(table)
