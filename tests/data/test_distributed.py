import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from bayes_lda import PluginLDA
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
