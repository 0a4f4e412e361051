import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from bayes_lda import (
    BayesianLDA,
    DataWarning,
    InverseWishartPrior,
    LKJPrior,
    PluginLDA,
    canonical,
    load,
    typicality,
)
from bayes_lda.draws.wide_gaps import WideGaps
from tests.helpers import punch, simulate

FIXTURES = Path(__file__).parents[1] / "fixtures"
X, Y = simulate((20, 15, 10))
FRAME = pd.DataFrame(X, columns=["cost $a$", "_<b>/x", "身長"])
HOLED = FRAME.mask(np.isnan(punch(X, 0.2)))


@pytest.mark.parametrize(
    "estimator",
    [
        PluginLDA(shrinkage="auto", n_components=1),
        BayesianLDA(draws=400, random_state=2**62 + 1),
        BayesianLDA(draws=400, parameter_prior=InverseWishartPrior()),
        BayesianLDA(draws=400, parameter_prior=LKJPrior(3, sd_scale=dict.fromkeys(FRAME, 2.0))),
    ],
)
@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["<i>", "$", "猫"])[Y],
        Y > 0,
        Y.astype("int8"),
        Y * 1.0,
        np.array([*"uvw"], np.dtypes.StringDType())[Y],
    ],
)
def test_everything_survives(tmp_path, estimator, labels):
    fit = estimator.fit(FRAME, labels)
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert type(loaded) is type(fit)
    assert loaded.get_params() == fit.get_params()
    for name in ("classes_", "feature_names_in_", "coef_", "intercept_", "means_", "covariance_"):
        assert_array_equal(getattr(loaded, name), getattr(fit, name), strict=True)
    for method in ("predict_proba", "decision_function", "transform"):
        assert_array_equal(getattr(loaded, method)(HOLED), getattr(fit, method)(HOLED))
    assert repr(canonical(loaded)) == repr(canonical(fit))
    if isinstance(fit, BayesianLDA):
        assert repr(loaded.diagnostics_) == repr(fit.diagnostics_)
        assert loaded.idata_.identical(fit.idata_)
        assert (loaded.widening_, loaded.parameter_prior_) == (fit.widening_, fit.parameter_prior_)


def test_every_kind_of_fit_predicts_the_same_to_the_bit(tmp_path, make):
    fit = make().fit(HOLED, pd.Series(["<i>", "$", "猫"])[Y].values)
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert str(loaded) == str(fit)
    assert_array_equal(loaded.covariance_, fit.covariance_)
    for method in ("predict", "predict_proba", "transform"):
        assert_array_equal(getattr(loaded, method)(HOLED), getattr(fit, method)(HOLED))
    assert_array_equal(typicality(loaded, HOLED), typicality(fit, HOLED))


def test_settings_in_any_form_give_the_same_refit(tmp_path):
    mean = pd.DataFrame(np.eye(3), index=[2, 0, 1], columns=FRAME.columns)
    fit = BayesianLDA(
        priors=pd.Series({2: 0.5, 0: 0.2, 1: 0.3}),
        parameter_prior=LKJPrior(mean=mean, mean_scale=np.full((3, 3), 5.0), sd_scale=(1, 2, 3)),
        random_state=np.random.default_rng(1),
    ).fit(FRAME, Y)
    fit.save(tmp_path / "fit.nc")
    assert_array_equal(load(tmp_path / "fit.nc").fit(FRAME, Y).intercept_, fit.intercept_)


def test_a_loaded_fit_takes_more_batches(tmp_path):
    PluginLDA().fit(X[::2], Y[::2]).save(tmp_path / "fit.nc")
    resumed = load(tmp_path / "fit.nc").partial_fit(X[1::2], Y[1::2])
    assert_allclose(resumed.coef_, PluginLDA().fit(X, Y).coef_)


def test_incomplete_training_rows_stay_out_of_the_file(tmp_path):
    table = X.copy()
    table[3, 0] = np.nan
    PluginLDA().fit(table, Y).save(tmp_path / "fit.nc")
    assert table[3, 1].tobytes() not in (tmp_path / "fit.nc").read_bytes()
    with pytest.raises(ValueError, match="cannot continue"):
        load(tmp_path / "fit.nc").partial_fit(X, Y)


def test_arviz_opens_the_file(tmp_path, iris_bayes):
    iris_bayes.save(tmp_path / "fit.nc")
    with az.from_netcdf(tmp_path / "fit.nc") as idata:
        assert idata["posterior"].to_dataset().equals(iris_bayes.idata_["posterior"].to_dataset())
        assert "coef[setosa, petal width (cm)]" in az.summary(idata, var_names="coef").index


@pytest.mark.parametrize("name", ["plugin", "bayesian", "conjugate"])
def test_files_of_format_1_still_open(name, tmp_path):
    expected = json.loads((FIXTURES / "format_1.json").read_text())
    fit = load(FIXTURES / f"format_1_{name}.nc")
    # The last row has a gap, for which the conjugate posterior would draw afresh.
    rows = pd.DataFrame(expected["rows"], dtype=float)[: len(expected[name])]
    assert fit.classes_.tolist() == ["no", "yes"]
    assert_allclose(fit.predict_proba(rows), expected[name], atol=1e-6)
    if name != "plugin":
        with xr.open_datatree(FIXTURES / f"format_1_{name}.nc", engine="h5netcdf") as saved:
            xr.testing.assert_allclose(
                fit.idata_["posterior"].to_dataset(), saved["posterior"].to_dataset(), rtol=1e-12
            )
        assert fit.widening_ == 1
    fit.save(tmp_path / "again.nc")
    assert_array_equal(load(tmp_path / "again.nc").predict_proba(rows), fit.predict_proba(rows))


@pytest.mark.parametrize(
    ("version", "name"),
    [
        *((2, name) for name in ("plugin", "bayesian", "conjugate")),
        *((3, name) for name in ("plugin_qda", "student_qda", "stack")),
    ],
)
def test_files_of_later_formats_still_open(version, name):
    expected = json.loads((FIXTURES / f"format_{version}.json").read_text())
    fit = load(FIXTURES / f"format_{version}_{name}.nc")
    rows = pd.DataFrame(expected["rows"])[: len(expected[name])]
    assert fit.features_ == ["a", "b", "sum", "site=south", "site=west"]
    assert_allclose(fit.predict_proba(rows), expected[name], atol=1e-6)
    assert getattr(fit, "widening_", None) == expected["widening"][name]


@pytest.mark.parametrize("release", ["0.4.0", "0.4.1"])
def test_a_qda_file_gives_what_it_gave_with_or_without_class_scatters(release):
    expected = json.loads((FIXTURES / "format_3_qda.json").read_text())
    fit = load(FIXTURES / f"format_3_qda_{release}.nc")
    rows = np.array(expected["rows"], dtype=float)
    assert_allclose(fit.predict_proba(rows), expected[release]["proba"], atol=1e-6)
    assert_allclose(typicality(fit, rows), expected[release]["typicality"], atol=1e-9)


def test_a_pickle_with_the_cache_of_0_4_0_opens():
    table, labels = simulate((10, 10), 200)
    fit, rows = BayesianLDA().fit(table, labels), punch(table[:3], 0.1)
    expected = fit.predict_proba(rows)
    cache = fit.fit_.condensed._for_gaps
    cache.update(dict.fromkeys(cache, WideGaps()))
    assert cache
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict_proba(rows), expected)


def test_a_fit_of_format_1_keeps_its_prior_and_takes_more_batches():
    assert load(FIXTURES / "format_1_bayesian.nc").parameter_prior_ == LKJPrior(3, axes="features")
    fit = load(FIXTURES / "format_1_plugin.nc")
    before, batch = fit.means_, pd.DataFrame(fit.means_, columns=fit.feature_names_in_)
    with pytest.warns(DataWarning, match="'sum' .determined by 'a', 'b'"):
        assert_allclose(fit.partial_fit(batch, fit.classes_).means_, before)


def test_bad_files_are_named(tmp_path):
    path = tmp_path / "fit.nc"
    fit = PluginLDA().fit(X, Y)
    fit.save(path)
    whole = path.read_bytes()
    cell = fit.coef_[0, 0].tobytes()
    for content in (whole[: len(whole) // 2], whole.replace(cell, bytes(8)), b"a,b\n1,2\n", b""):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated, damaged or not a bayes_lda file"):
            load(path)
    xr.Dataset({"a": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="not one that bayes_lda saved"):
        load(path)
    fit.save(path)
    with h5py.File(path, "r+") as file:
        file.attrs["bayes_lda_format"] = 4
    with pytest.raises(ValueError, match="version 4, from a newer bayes_lda"):
        load(path)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent.nc")


def test_loading_needs_no_pymc_and_a_killed_save_loses_nothing(tmp_path, iris, iris_bayes):
    iris_bayes.save(path := tmp_path / "fit.nc")
    before = path.read_bytes()
    script = """
import os, signal, sys
import numpy, bayes_lda
from sklearn.datasets import load_iris
fit = bayes_lda.load("fit.nc")
numpy.save("proba.npy", fit.predict_proba(load_iris(as_frame=True).data))
assert not {"pymc", "pytensor", "nutpie", "matplotlib"} & set(sys.modules)
os.fsync = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
fit.with_priors([0.8, 0.1, 0.1]).save("fit.nc")
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.returncode == -9, run.stderr
    assert path.read_bytes() == before
    assert_array_equal(np.load(tmp_path / "proba.npy"), iris_bayes.predict_proba(iris[0]))


def test_a_flipped_bit_anywhere_is_damage(tmp_path):
    PluginLDA().fit(X, Y).save(path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    for position in [*range(0, len(whole), 97), *range(len(whole) - 20, len(whole))]:
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        path.write_bytes(flipped)
        with pytest.raises(ValueError, match="damaged"):
            load(path)


def test_the_contents_are_strict_json_and_the_draws_are_stored_once(tmp_path, iris_bayes):
    iris_bayes.save(path := tmp_path / "fit.nc")
    with h5py.File(path) as file:
        contents = json.loads(file.attrs["bayes_lda_contents"], parse_constant=pytest.fail)
    assert contents["estimator"] == "BayesianLDA"
    assert path.stat().st_size < iris_bayes.idata_.nbytes + 100_000


def test_a_subclass_loads_as_the_estimator_that_it_extends(tmp_path):
    class Mine(PluginLDA):
        def __init__(self, amount=0.2):
            super().__init__(shrinkage=amount)
            self.amount = amount

    fit = Mine().fit(X, Y)
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert (type(loaded), loaded.shrinkage) == (PluginLDA, 0.2)
    assert_array_equal(loaded.predict_proba(X), fit.predict_proba(X))


def test_only_an_ordinary_writable_file_is_replaced(tmp_path):
    fit, locked, pipe = PluginLDA().fit(X, Y), tmp_path / "locked.nc", tmp_path / "pipe.nc"
    locked.write_text("precious")
    locked.chmod(0o444)
    os.mkfifo(pipe)
    for path, cause in {locked: "read-only", pipe: "not an ordinary file"}.items():
        with pytest.raises(OSError, match=cause):
            fit.save(path)
    assert locked.read_text() == "precious"
    assert pipe.is_fifo()


def test_a_write_that_fails_only_raises(tmp_path):
    PluginLDA().fit(X, Y).save(path := tmp_path / "fit.nc")
    before = path.read_bytes()
    script = """
import resource, bayes_lda
fit = bayes_lda.load("fit.nc")
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    fit.save("fit.nc")
except OSError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"too large" in run.stdout
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
