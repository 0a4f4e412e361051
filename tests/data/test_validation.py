from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bayes_lda as bl
from bayes_lda import PluginLDA, plots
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
        (FRAME.assign(day=pd.Timestamp("2020-01-01")), Y, "'day' holds Timestamp.*time elapsed"),
        (FRAME.assign(town=["Oslo", 3] * 10), Y, "'town' holds 3, but must be all"),
        (FRAME.assign(town="Oslo").to_numpy(), Y, "text in it.*pandas frame"),
        (FRAME.assign(tags=[[1]] * 20), Y, "'tags' holds"),
        (X, pd.qcut(X[:, 0], 2), r"labels must be text.*astype\(str\)"),
        (X, pd.to_datetime(Y, unit="D"), r"labels must be text.*astype\(str\)"),
        (X, pd.Series([("u", 1), ("v", 2)] * 10), r"labels must be text.*astype\(str\)"),
        (X, [("u", 1), ("v", 2)] * 10, "as a tuple does"),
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
        (np.array(["yes", "no"], np.dtypes.StringDType())[Y], ["no", "yes"]),
        (pa.chunked_array([np.array(["yes", "no"])[Y]]), ["no", "yes"]),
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
    others = [
        pa.Table.from_pandas(holed),
        xr.DataArray(holed),
        xr.DataArray(holed.to_numpy()).chunk({"dim_0": 7}),
        sparse.csr_array(holed.to_numpy()),
        sparse.coo_matrix(holed.to_numpy()),
        holed.astype(pd.SparseDtype()),
        holed.astype("float64[pyarrow]"),
    ]
    for table in (holed, nullable, nullable.astype(object), pl.from_pandas(holed), masked, *others):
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


@pytest.mark.parametrize("names", [[2019, 2020, 2021], np.array([*"abc"]), [0.5, 1.5, 2.5]])
def test_names_of_any_type_are_checked(make, names):
    frame = pd.DataFrame(X, columns=list(names))
    fit, stranger = make().fit(frame, Y), names[0] + names[0]
    with pytest.raises(ValueError, match="same order"):
        fit.predict(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match=f"unseen at fit time:\n- {stranger}"):
        fit.predict(frame.set_axis([names[2], names[1], stranger], axis=1))


def test_default_names_and_arrays_stand_for_each_other():
    numbered, named = pd.DataFrame(X), PluginLDA().fit(FRAME, Y)
    expected = named.predict_proba(FRAME)
    assert_allclose(PluginLDA().fit(numbered, Y).predict_proba(X), expected)
    assert_allclose(PluginLDA().fit(X, Y).predict_proba(numbered), expected)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        named.predict(numbered)


def test_one_index_in_two_orders_is_refused_everywhere():
    y, shuffled = pd.Series(Y), FRAME.sample(frac=1, random_state=0)
    plugin, bayes = PluginLDA().fit(FRAME, y), bl.BayesianLDA().fit(FRAME, y)
    calls = [
        PluginLDA().fit,
        bl.BayesianLDA().partial_fit,
        lambda X, y: PluginLDA().fit(FRAME, y, sample_weight=X["a"].abs()),
        lambda X, y: plugin.score(FRAME, y, sample_weight=X["a"].abs()),
        lambda X, y: bl.BayesianLDA.from_idata(bayes.idata_, X, y),
        lambda X, y: bl.compare(plugin, bayes, X, y),
        lambda X, y: bl.auc_difference(plugin, bayes, X, y),
        lambda X, y: plots.boundary(bl.boundary_band(plugin), X, y),
        plugin.score,
        lambda X, y: PluginLDA().fit(xr.DataArray(X), xr.DataArray(y)),
        bl.build_model,
    ]
    analyses = bl.roc_band, bl.operating_point, bl.calibration, bl.loo, bl.pointwise_idata
    calls += [partial(analysis, bayes) for analysis in (*analyses, bl.check_assumptions)]
    for call in calls:
        with pytest.raises(ValueError, match=r"different orders.*reindex.*to_numpy"):
            call(shuffled, y)
    assert PluginLDA().fit(FRAME.set_axis(range(100, 120)), y).score(FRAME, y) > 0.8


def test_values_in_class_order_are_refused_where_the_classes_have_two_orders(make):
    y = pd.Categorical.from_codes(Y, ["low", "high"], ordered=True)
    fit = make(priors={"low": 0.9, "high": 0.1}).fit(X, y)
    assert_allclose(fit.priors_, [0.1, 0.9])
    with pytest.raises(ValueError, match="ordered categorical.*priors as a mapping by label"):
        make(priors=[0.9, 0.1]).fit(X, y)
    with pytest.raises(ValueError, match="ordered categorical"):
        make(priors=[0.9, 0.1]).fit(X, pd.Series(pd.arrays.ArrowExtensionArray(pa.array(y))))
    with pytest.raises(ValueError, match="priors as a mapping by label"):
        fit.with_priors([0.9, 0.1])
    with pytest.raises(ValueError, match="costs as a frame indexed by label"):
        fit.predict(X, costs=[[0, 1], [5, 0]])
    with pytest.raises(ValueError, match="mean as a frame indexed by label"):
        bl.BayesianLDA(parameter_prior=bl.LKJPrior(mean=np.eye(2, 3), mean_scale=1)).fit(X, y)
    assert make(priors=[0.9, 0.1]).fit(X, y.reorder_categories(["high", "low"])).priors_[0] > 0.89


@pytest.mark.parametrize("row", [0, 77])
@pytest.mark.parametrize("columns", [slice(None), 2])
def test_a_row_of_codes_is_named(make, iris, row, columns):
    table = iris[0].copy()
    table.iloc[row, columns] = 99999999
    with pytest.raises(ValueError, match=f"row positions {row},.*petal length.*99999999.*NaN"):
        make().fit(table, iris[1])
    assert make().fit(table, iris[1], np.arange(150) != row).score(*iris) > 0.95


@pytest.mark.parametrize("rows", [[100], range(7), range(0, 150, 4)])
def test_codes_are_named_among_few_values_and_in_many_rows(iris, rows):
    scores = (iris[0] / iris[0].max() * 3).round()
    scores.iloc[list(rows)] = 99999999
    with pytest.raises(ValueError, match=f"row positions {rows[0]},"):
        PluginLDA().fit(scores, iris[1])


def test_a_batch_of_one_row_of_codes_is_refused(iris):
    fit = PluginLDA().fit(*iris)
    with pytest.raises(ValueError, match="this batch.*sepal length.*NaN"):
        fit.partial_fit(iris[0][:1] * 0 + 99999999, iris[1][:1])
    assert fit.score(*iris) == 0.98


def test_heavy_tails_and_rare_amounts_are_not_strays():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    table = np.column_stack([rng.lognormal(y, 3), 1e6 * (rng.random(2000) < 0.002)])
    assert np.isfinite(PluginLDA().fit(table, y).coef_).all()


def test_no_rows_give_no_predictions(make):
    fit = make().fit(FRAME, Y)
    shapes = {"predict": (0,), "predict_proba": (0, 2), "transform": (0, 1)}
    for method, shape in shapes.items():
        assert getattr(fit, method)(FRAME[:0]).shape == shape
