import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from scipy.special import expit, softmax
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

import bayes_lda as bl
from bayes_lda import BayesianLDA, BayesianQDA, BayesianStack, LKJPrior
from bayes_lda.data.power import Power
from bayes_lda.inference.held_out import HeldOut
from bayes_lda.inference.sampling import Sampling
from bayes_lda.inference.stacking import stacking_weights
from tests.helpers import punch, simulate, simulate_curved, small_stack, unwidened, z_limit

X, Y = simulate_curved()
SKEWED = np.exp(X / 8)


def powered(model):
    return make_pipeline(StandardScaler(), PowerTransformer(), model)


@pytest.fixture(scope="module")
def default_stack():
    return BayesianStack().fit(SKEWED, Y)


def test_the_weights_maximise_the_held_out_probability():
    rng = np.random.default_rng(0)
    proba, counts = rng.beta([[2], [3], [1]], 2, (3, 200)), rng.integers(1, 4, 200)

    def loss(free):
        return -counts @ np.log(softmax(free) @ proba) - 2 * np.log(softmax(free)).mean()

    best = softmax(optimize.minimize(loss, np.zeros(3)).x)
    best[best < 0.02] = 0
    assert_allclose(stacking_weights(HeldOut(np.log(proba), counts)), best / best.sum(), atol=1e-4)


@given(st.integers(0, 10**6), st.booleans())
def test_powers_are_scikit_learns_within_the_rows_and_rise_everywhere(seed, standardise):
    table = np.random.default_rng(seed).gamma(3, size=(30, 2))
    power = Power.of(table, np.arange(2), standardise)
    scaler = StandardScaler(with_mean=standardise, with_std=standardise)
    theirs = make_pipeline(scaler, PowerTransformer(standardize=False)).fit(table)
    assert_allclose(power.exponents, np.clip(theirs[-1].lambdas_, -2, 4), atol=0.0051)
    theirs[-1].lambdas_ = power.exponents
    assert_allclose(power(table), theirs.transform(table))
    line = np.repeat(np.sinh(np.linspace(-12, 12, 500))[:, None], 2, axis=1)
    assert (np.diff(power(line), axis=0) > 0).all()


def test_probabilities_are_the_members_in_their_weights():
    members = {"lines": BayesianLDA(), "curves": powered(BayesianQDA(0.5))}
    stack = BayesianStack(members).fit(SKEWED, Y)
    rows = punch(SKEWED, 0.2)
    expected = sum(
        weight * members[name].fit(SKEWED, Y).predict_proba(rows)
        for name, weight in stack.weights_.items()
    )
    assert 0.02 < stack.weights_.min() < 0.98
    # The stack keeps a share of each member's draws, and rounds the exponents.
    assert_allclose(stack.predict_proba(rows), expected, atol=0.015)


def test_a_stack_of_one_is_its_member():
    stack, alone = (fit.fit(X, Y) for fit in (BayesianStack([BayesianQDA()]), BayesianQDA()))
    ours, theirs = (fit.predict_proba_interval(punch(X, 0.1)) for fit in (stack, alone))
    assert_allclose(ours.to_frame(), theirs.to_frame(), atol=1e-5)
    assert_allclose(bl.loo(stack, X, Y).proba, bl.loo(alone, X, Y).proba, atol=1e-5)


def test_it_finds_the_model_that_made_the_rows():
    table, labels = simulate_curved((2000, 2000), ratio=2.5)
    table = np.exp(table / 4)
    stack, linear = (fit.fit(table[::20], labels[::20]) for fit in (BayesianStack(), BayesianLDA()))
    assert stack.weights_.filter(like="QDA").sum() > 0.8
    losses = [log_loss(labels, fit.predict_proba(table)) for fit in (stack, linear)]
    assert losses[0] < 0.8 * losses[1]


def test_it_prints_its_weights_and_its_worst_diagnostics(default_stack):
    assert default_stack.weights_.sum() == pytest.approx(1)
    assert len(default_stack.weights_) == 10
    assert "QDA 0.5, Student, power" in str(default_stack)
    assert str(BayesianStack()) == "BayesianStack()"
    assert default_stack.diagnostics_.ok


def test_units_offsets_and_row_order_change_nothing(default_stack):
    table = (SKEWED + 1e3) * [1e-5, 1, 1e8]
    proba = BayesianStack().fit(table[::-1], Y[::-1]).predict_proba(table)
    assert_allclose(proba, default_stack.predict_proba(SKEWED), atol=1e-5)


def test_far_rows_are_finite_and_atypical(default_stack):
    rows = 1e6 * np.vstack([np.eye(3), -np.eye(3)])
    assert np.isfinite(default_stack.predict_log_proba(rows)).all()
    assert bl.typicality(default_stack, rows).max() < 0.001


@pytest.mark.parametrize("features", [[2], [2, 0]])
def test_a_slice_has_the_log_odds_of_its_rows(features):
    table = np.column_stack([SKEWED * [1e-3, 1, 1e4], np.full(len(Y), 7)])
    with pytest.warns(bl.DataWarning, match="onstant"):
        stack = unwidened(small_stack().fit(table, Y == 1))
    assert len(stack.fit_.draws.members) == 3
    band = bl.boundary_band(stack, features, at={1: 1.5}, resolution=7)
    grid = band.log_odds.to_frame().reset_index()
    rows = grid.assign(**band.view.held, x3=7)[["x0", "x1", "x2", "x3"]].to_numpy()
    assert_allclose(grid["estimate"], stack.decision_function(rows), rtol=1e-5, atol=1e-5)
    lower = stack.predict_proba_interval(rows).lower[:, 1]
    assert_allclose(expit(grid["lower"]), lower, atol=1e-5)


def test_wide_rows_with_gaps_have_their_members_law():
    table, labels = simulate((15, 25), 120)
    member = BayesianLDA(parameter_prior=bl.InverseWishartPrior())
    stack = BayesianStack([member]).fit(table, labels).thinned(3996)
    rows = punch(table[::10] + 0.5, 0.3)
    ours, theirs = (fit.predict_proba_draws(rows) for fit in (stack, member.fit(table, labels)))
    assert len(ours) == len(stack.fit_.draws)
    error = theirs.std(axis=0) * np.sqrt(1 / 999 + 1 / 4000)  # each draw serves four times
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < z_limit(4) * error).all()


def test_changed_priors_reach_every_member(default_stack):
    changed = default_stack.with_priors([0.1, 0.1, 0.8])
    assert_allclose(changed.predict_proba(np.full((1, 3), np.nan)), [[0.1, 0.1, 0.8]], atol=1e-6)


def test_a_total_informs_the_raw_members_where_its_parts_are_missing():
    table = np.column_stack([X, X[:, 0] + X[:, 1]])
    with pytest.warns(bl.DataWarning, match="determined"):
        stack, alone = (
            fit.fit(table, Y)
            for fit in (BayesianStack([BayesianLDA(tails="student")]), BayesianLDA(tails="student"))
        )
    table[:, :2] = np.nan
    assert_allclose(stack.predict_proba(table), alone.predict_proba(table), atol=1e-5)


def test_on_a_wide_table_the_slow_members_give_way():
    table, labels = simulate((10, 10), 400, rho=0)
    stack = BayesianStack(draws=100).fit(table, labels)
    assert stack.weights_.index.str.fullmatch("LDA(, conjugate)?(, power)?").all()
    assert np.isfinite(stack.predict_proba(punch(table[:2], 0.1))).all()


def test_a_member_that_mixes_slowly_gives_way(monkeypatch):
    monkeypatch.setattr(Sampling, "attempt", lambda self, training: None)
    stack = BayesianStack(draws=400).fit(X, Y)
    linear = BayesianStack(
        [
            wrap(BayesianLDA(draws=400, parameter_prior=prior))
            for wrap in (lambda model: model, powered)
            for prior in (None, bl.InverseWishartPrior())
        ]
    ).fit(X, Y)
    assert_allclose(stack.weights_[linear.weights_.index], linear.weights_, atol=0.02)
    assert stack.weights_.filter(regex="QDA|Student").sum() == 0


@pytest.mark.parametrize("weights", [None, np.linspace(0.9, 1.1, 400)])
def test_held_out_losses_are_fair_on_a_table_of_few_distinct_rows(weights):
    labels = np.arange(400) % 2
    flags = (np.random.default_rng(0).random(400) < 0.1 + 0.4 * labels)[:, None]
    stack = BayesianStack([BayesianLDA()]).fit(flags, labels, weights)
    in_sample = log_loss(labels, stack.predict_proba(flags))
    assert in_sample < stack.summary()["log_loss"].item() + 0.005 < in_sample + 0.03


def test_a_power_that_flattens_a_column_is_named():
    stack = BayesianStack([make_pipeline(PowerTransformer(), BayesianLDA())])
    with pytest.raises(ValueError, match="column 'x0' constant.*StandardScaler"):
        stack.fit(SKEWED + np.array([1e6, 0, 0]), Y)


def test_a_member_that_has_not_converged_is_named():
    with pytest.warns(bl.ConvergenceWarning, match="in 'short'"):
        BayesianStack({"short": BayesianQDA(0, draws=10), "long": BayesianQDA(0)}).fit(X, Y)


def test_a_lone_row_is_a_class():
    table, labels = simulate((20, 20, 1))
    assert small_stack().fit(table, labels).predict_proba(table[-1:])[0, 2] > 0.05


def test_it_is_saved_whole_with_its_members_settings(tmp_path, default_stack):
    own = BayesianStack([("<b>/猫", powered(BayesianQDA(0.3, parameter_prior=LKJPrior(3))))])
    rows = punch(SKEWED, 0.2)
    for stack in (default_stack, own.fit(SKEWED, Y)):
        stack.save(tmp_path / "stack.nc")
        loaded = bl.load(tmp_path / "stack.nc")
        assert str(loaded) == str(stack)
        assert_array_equal(*(fit.predict_proba_interval(rows).upper for fit in (loaded, stack)))
        content = (tmp_path / "stack.nc").read_bytes()
        assert not any(cell.tobytes() in content for cell in SKEWED.ravel())
    assert_array_equal(loaded.fit(SKEWED, Y).predict_proba(rows), own.predict_proba(rows))


@pytest.mark.parametrize(
    ("estimators", "cause"),
    [
        ([], "list or mapping"),
        (BayesianLDA(), "list or mapping"),
        ([bl.PluginLDA()], "must be a BayesianLDA or BayesianQDA"),
        ([make_pipeline(PCA(), BayesianLDA())], "StandardScaler.., PowerTransformer.. or both"),
        ([make_pipeline(PowerTransformer("box-cox"), BayesianLDA())], "got Pipeline"),
        ([BayesianLDA(priors=[0.2, 0.3, 0.5])], "priors to the stack"),
        ([powered(BayesianLDA(parameter_prior=LKJPrior(sd_scale=1)))], "your own units"),
    ],
)
def test_bad_members_are_named(estimators, cause):
    with pytest.raises(ValueError, match=cause):
        BayesianStack(estimators).fit(X, Y)
