from itertools import product

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from bayes_lda import BayesianLDA, PluginLDA, roc_band
from tests.helpers import punch, simulate


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def test_arrays_equal_one_plain_fit(make):
    X, y = simulate((300, 200, 100), 4)
    weights = np.arange(600) % 3
    lazy = da.from_array(X, chunks=(50, 2)), da.from_array(y, chunks=170)
    fit = make().fit(*lazy, sample_weight=weights)
    assert_allclose(fit.predict_proba(X), make().fit(X, y, weights).predict_proba(X), atol=1e-6)


def test_frames_with_gaps_and_empty_partitions_equal_one_plain_fit():
    X, y = simulate((300, 300))
    frame = pd.DataFrame(punch(X, 0.1), columns=[*"abc"]).assign(label=np.array(["u", "v"])[y])
    lazy = dd.from_pandas(frame.assign(row=range(600)), npartitions=12)
    lazy, frame = lazy[lazy["row"] >= 120], frame[120:]
    plain = PluginLDA().fit(frame[[*"abc"]], frame["label"])
    for labels in (lazy["label"], frame["label"]):
        fit = PluginLDA().fit(lazy[[*"abc"]], labels)
        assert_allclose(fit.coef_, plain.coef_, rtol=1e-8)
        assert [*fit.feature_names_in_, *fit.classes_] == [*"abcuv"]


def test_rows_are_read_on_the_workers_only():
    def block(rows):
        from distributed import get_worker

        get_worker()  # raises in the client's process
        return rows

    X, y = simulate()
    lazy = da.from_array(X, chunks=20).map_blocks(block, meta=X[:0])
    assert_allclose(PluginLDA().fit(lazy, y).coef_, PluginLDA().fit(X, y).coef_)


def test_unequal_lengths_are_refused():
    X, y = simulate()
    with pytest.raises(ValueError, match="inconsistent lengths"):
        PluginLDA().fit(da.from_array(X, chunks=20), y[1:])


@pytest.fixture(scope="module")
def frame():
    X, y = simulate((400, 400))
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(label=y, key=rng.permutation(800))
    # The last level appears only in the last partitions.
    towns = np.array(["Oslo", "Bergen", "Alta"])[rng.integers(np.arange(800) // 700 + 2)]
    return frame.assign(town=towns, weight=rng.uniform(1, 2, 800))


SHUFFLES = {
    "set_index": lambda lazy: lazy.set_index("key"),
    "shuffle": lambda lazy: lazy.shuffle("key"),
    "merge": lambda lazy: lazy.merge(lazy[["key"]].assign(one=1).repartition(npartitions=3)),
}
COLUMNS = [*"abc", "town"]


@pytest.mark.parametrize(
    ("scheduler", "shuffle"),
    [*product(["sync", "threads", "cluster"], SHUFFLES), ("processes", "shuffle")],
)
def test_shuffled_frames_equal_the_fit_in_memory(frame, client, scheduler, shuffle):
    settings = {"scheduler": scheduler, "dataframe.shuffle.method": "disk"}
    with dask.config.set({} if scheduler == "cluster" else settings):
        lazy = SHUFFLES[shuffle](dd.from_pandas(frame, npartitions=6))
        fit = PluginLDA().fit(lazy[COLUMNS], lazy["label"], lazy["weight"])
    plain = PluginLDA().fit(frame[COLUMNS], frame["label"], frame["weight"])
    assert fit.features_ == plain.features_
    assert_allclose(fit.coef_, plain.coef_)


@pytest.mark.parametrize("method", ["disk", "p2p"])
def test_shuffled_rows_are_never_paired_by_position(frame, method):
    lazy = dd.from_pandas(frame, npartitions=6).shuffle("key", shuffle_method=method)
    X, y = lazy[[*"abc"]], lazy["label"]
    for pair in [(X, frame["label"].to_numpy()), (X.to_dask_array(), y.to_dask_array())]:
        with pytest.raises(ValueError, match="no fixed order.*one Dask frame"):
            PluginLDA().fit(*pair)


def test_shuffled_frames_are_scored_with_their_own_labels(frame):
    fit = PluginLDA().fit(frame[COLUMNS], frame["label"])
    with dask.config.set({"scheduler": "threads", "dataframe.shuffle.method": "disk"}):
        lazy = SHUFFLES["merge"](dd.from_pandas(frame, npartitions=6))
        for call in (fit.score, lambda X, y: roc_band(fit, X, y, draws=20).auc.estimate):
            expected = call(frame[COLUMNS], frame["label"])
            assert call(lazy[COLUMNS], lazy["label"]) == pytest.approx(expected)


def test_one_index_in_two_orders_is_refused_across_blocks(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    lazy = dd.from_pandas(shuffled, npartitions=4)  # which sorts the index
    for pair in [(lazy[COLUMNS], shuffled["label"]), (shuffled[COLUMNS], lazy["label"])]:
        with pytest.raises(ValueError, match="same index in different orders"):
            PluginLDA().fit(*pair)


def test_several_parquet_files_and_empty_partitions(frame, tmp_path):
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    fit = PluginLDA().fit(lazy[COLUMNS], lazy["label"])
    assert_allclose(fit.coef_, PluginLDA().fit(frame[COLUMNS], frame["label"]).coef_)
    late = lazy.assign(row=lazy.index)
    predicted = late[late["row"] >= 500][COLUMNS].map_partitions(fit.predict).compute()
    assert (predicted == fit.predict(frame[COLUMNS][500:])).all()


def test_the_widening_is_that_of_the_fit_in_memory():
    X, y = simulate((300, 200))
    X *= np.random.default_rng(0).lognormal(0, 0.5, (500, 1))
    lazy, plain = BayesianLDA().fit(da.from_array(X, chunks=90), y), BayesianLDA().fit(X, y)
    assert lazy.widening_ == pytest.approx(plain.widening_)
    assert plain.widening_ > 1.1
