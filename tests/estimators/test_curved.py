"""Class covariances and Student tails, as users call them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics import log_loss

from bayes_lda import BayesianLDA, BayesianQDA, InverseWishartPrior, LKJPrior, PluginQDA, load
from bayes_lda.inference.held_out import HeldOut
from bayes_lda.inference.pooling import best_pooling
from tests.helpers import each_draw, punch, scipy_log_joint, simulate, simulate_curved, z_limit

X, Y = simulate_curved()
MODELS = [BayesianLDA(tails="student"), BayesianQDA(0.5), BayesianQDA(0.2, "student")]


@pytest.mark.filterwarnings("ignore::bayes_lda.ConvergenceWarning")
@pytest.mark.parametrize("model", MODELS)
def test_probabilities_are_the_mean_of_each_draws_own(model):
    fit = clone(model).set_params(draws=10).fit(X, Y)
    rows = punch(X[::9], 0.25)
    by_draw = [[softmax(scipy_log_joint(x, *draw)) for draw in each_draw(fit)] for x in rows]
    assert_allclose(fit.predict_proba(rows), np.mean(by_draw, axis=1), atol=1e-6)
    assert np.isfinite(fit.predict_log_proba(1e6 * X)).all()
    assert not hasattr(fit, "coef_")


@pytest.mark.parametrize("model", [*MODELS, BayesianQDA()])
@settings(max_examples=3)
@given(units=st.lists(st.sampled_from([1e-5, 1, 1e8]), min_size=3, max_size=3), seed=st.integers(0))
def test_units_offsets_and_row_order_leave_the_very_draws_alone(model, units, seed):
    table, rows = (X + 1e4) * units, np.random.default_rng(seed).permutation(len(Y))
    model = clone(model).set_params(draws=400)
    expected = model.fit(X, Y).predict_proba(X)
    assert_allclose(model.fit(table[rows], Y[rows]).predict_proba(table), expected, atol=1e-5)


def test_full_pooling_is_lda_and_none_is_the_plug_in_on_many_rows():
    linear = BayesianLDA().fit(X, Y)
    assert_array_equal(BayesianQDA(1).fit(X, Y).predict_proba(X), linear.predict_proba(X))
    table, labels = simulate_curved((20_000, 10_000))
    separate = BayesianQDA(0).fit(table, labels)
    assert_allclose(separate.covariance_, PluginQDA().fit(table, labels).covariance_, rtol=0.01)


def test_pooling_follows_the_held_out_labels():
    assert BayesianQDA().fit(*simulate_curved((200, 200), 5)).pooling_ <= 0.2
    chosen = [
        BayesianQDA(draws=400).fit(*simulate((60, 60), 12, seed=s)).pooling_ for s in range(5)
    ]
    assert np.median(chosen) >= 0.8


def test_a_tiny_loss_is_not_outweighed_by_the_lean_to_less_pooling():
    losses = np.array([[0.1], [0.2], [0.4], [0.6], [0.7]])
    assert best_pooling(HeldOut(-losses, np.ones(1))) == 1
    assert best_pooling(HeldOut(-losses - 50, np.ones(1))) == 0


def test_too_many_features_for_class_covariances_give_lda_or_a_refusal():
    table, labels = simulate((10, 10), 400, rho=0)
    fit = BayesianQDA(draws=100).fit(table, labels)
    assert (fit.pooling_, fit.sampler_) == (1, "exact")
    for model in MODELS:
        with pytest.raises(ValueError, match="400 features.*Use BayesianLDA with normal tails"):
            clone(model).fit(table, labels)


@pytest.mark.parametrize("model", [*MODELS, BayesianQDA(0), BayesianQDA()])
def test_classes_with_fewer_rows_than_features_fit_with_wide_intervals(model):
    table, labels = simulate((20, 4, 1), 6)
    fit = clone(model).fit(table, labels)
    interval = fit.predict_proba_interval(table[-1:])
    assert interval.upper[0, 2] - interval.lower[0, 2] > 0.3


@pytest.mark.parametrize("model", MODELS)
def test_a_column_that_is_constant_in_one_class_gives_no_confident_nonsense(model):
    table, labels = simulate((60, 60), 3, distance=4)
    table[:, 2] = np.random.default_rng(0).poisson(labels)
    fit = clone(model).fit(table, labels)
    # The other columns put this row at the heart of class 0, whose counts were all zero.
    row = [[*table[:60, :2].mean(axis=0), 1]]
    assert fit.predict_proba(row)[0, 0] > 0.01


@pytest.mark.parametrize("weight", [1, 1000])
def test_the_degrees_of_freedom_are_recovered(weight):
    table, labels = simulate_curved((1500, 1500), ratio=1, degrees=5)
    fit = BayesianLDA(tails="student", draws=400).fit(table, labels, np.full(3000, weight))
    drawn = fit.idata_["posterior"]["degrees_of_freedom"].values
    assert abs(fit.degrees_of_freedom_ - 5) < z_limit(1) * drawn.std() * np.sqrt(weight)
    assert drawn.std() * np.sqrt(weight) < 0.4
    assert fit.diagnostics_.thin <= 2
    assert "degrees_of_freedom" in fit.summary().index


@pytest.mark.parametrize("estimator", [BayesianLDA, BayesianQDA])
def test_gross_errors_get_the_least_weight_and_hardly_move_the_fit(estimator):
    table, labels = simulate((2000, 2000), 4, distance=3)
    train = pd.DataFrame(table[::20], index=[f"row {i}" for i in range(200)])
    spoiled = train.copy()
    spoiled.iloc[::34] = 40 * np.random.default_rng(1).standard_normal((6, 4))
    clean, robust, normal = (
        estimator(tails=tails).fit(rows, labels[::20])
        for tails, rows in [("student", train), ("student", spoiled), ("normal", spoiled)]
    )
    weights = robust.row_weights(spoiled, labels[::20])
    assert set(weights[weights < 0.05].index) == set(train.index[::34])
    assert (normal.row_weights(spoiled, labels[::20]) == 1).all()
    losses = [log_loss(labels, fit.predict_proba(table)) for fit in (clean, robust, normal)]
    assert losses[1] < 1.15 * losses[0] < losses[2] / 1.5


def test_student_tails_keep_their_rows_for_batches_but_not_in_the_file(tmp_path):
    fit = BayesianLDA(tails="student", draws=400).fit(X, Y)
    fit.save(tmp_path / "fit.nc")
    content = (tmp_path / "fit.nc").read_bytes()
    assert not any(cell.tobytes() in content for cell in X.ravel())
    with pytest.raises(ValueError, match="cannot continue.*Student tails"):
        load(tmp_path / "fit.nc").partial_fit(X, Y)
    with pytest.raises(ValueError, match="need more of the earlier batches"):
        BayesianLDA(draws=400).fit(X, Y).set_params(tails="student").partial_fit(X, Y)
    with pytest.raises(ValueError, match="up to 100,000 rows"):
        fit.fit(np.ones((100_001, 2)), np.arange(100_001) % 2)


def test_a_loaded_qda_refuses_batches_that_would_hide_its_ties_and_pooling(tmp_path):
    BayesianQDA(draws=400).fit(X, Y).save(tmp_path / "fit.nc")
    with pytest.raises(ValueError, match="cannot continue.*BayesianQDA"):
        load(tmp_path / "fit.nc").partial_fit(X[:1], Y[:1])


@pytest.mark.parametrize("model", [*MODELS, BayesianQDA(1)])
def test_draws_of_your_own_model_make_a_fit(model):
    fit = clone(model).fit(X, Y)
    again = type(model).from_idata(fit.idata_, X, Y)
    assert_allclose(again.predict_proba(X), fit.predict_proba(X), atol=1e-6)


def test_sampling_weights_on_equal_rows_do_not_pass_for_one_heavy_row():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    scores = rng.binomial(4, 0.4 + 0.2 * labels)[:, None]
    assert BayesianQDA(0.5).fit(scores, labels, rng.uniform(0.5, 1.5, 400)).widening_ < 1.2


def test_changed_priors_equal_fixed_ones():
    priors = [0.1, 0.1, 0.8]
    changed = BayesianQDA(0.5, draws=400).fit(X, Y).with_priors(priors)
    fixed = BayesianQDA(0.5, priors=priors, draws=400).fit(X, Y)
    assert_array_equal(changed.predict_proba(X), fixed.predict_proba(X))


def test_empty_rows_under_fixed_priors_leave_the_widening_finite():
    table = X.copy()
    table[::5] = np.nan
    assert 1 <= BayesianQDA(0.5, priors=[1 / 3] * 3).fit(table, Y).widening_ < 1.5


def test_a_tight_prior_decides_the_means():
    prior = LKJPrior(mean=[[5], [6], [7]], mean_scale=1e-3)
    fit = BayesianQDA(0.5, "student", parameter_prior=prior).fit(X[:, :1], Y)
    assert_allclose(fit.means_.ravel(), [5, 6, 7], atol=1e-3)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (BayesianQDA(pooling=1.5), "pooling must be 'auto' or from 0"),
        (BayesianQDA(pooling=True), "pooling must be"),
        (BayesianLDA(tails="t"), "tails must be one of"),
        (BayesianQDA(parameter_prior=InverseWishartPrior()), "take an LKJPrior"),
    ],
)
def test_bad_settings_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y)
