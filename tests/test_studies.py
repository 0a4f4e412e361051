"""Small seeded versions of the validation studies."""

from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from examples.studies import (
    coverage,
    curved_coverage,
    false_alarms,
    prediction,
    ranks,
    raw_tables,
    real_coverage,
    scored_coverage,
    single_rows,
)
from examples.studies.short_runs import gather
from examples.studies.worlds import Cell
from tests.helpers import z_limit


def least_p_value(results):
    table = pd.DataFrame(results).filter(ranks.QUANTITIES)
    return table.agg(ranks.uniformity).min() * table.shape[1]


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("LDA", "3 rows"),
        ("LDA", "24 rows, 20% missing"),
        ("Student", "12 rows"),
        ("QDA", "24 rows, 20% missing"),
        ("Student QDA", "12 rows"),
    ],
)
def test_ranks_of_the_truth_are_uniform(model, setting):
    assert least_p_value(ranks.ranks("gibbs", [setting], 60, model)) > 0.001


def test_the_planted_fault_is_caught():
    assert least_p_value(ranks.ranks(ranks.FAULTY, ["12 rows"], 100)) < 0.001


def assert_covers(shares, least):
    """The mean of the runs' coverage is not shown to be under ``least``, by runs enough to tell."""
    error = np.std(shares, ddof=1) / np.sqrt(len(shares))
    assert error < 0.025
    assert np.mean(shares) > least - z_limit(1) * error


def test_intervals_cover():
    cells = coverage.by_cell([Cell(10, 100, 1.5, coverage.RARE)], 120, jobs=1)
    assert cells.set_index("interval")["coverage"]["widening"] < 1.1
    cells = cells[~cells["interval"].isin(coverage.COUNTS) & (cells["runs"] == 120)]
    assert len(cells) > 10
    assert cells["coverage"].min() > 0.95 - z_limit(len(cells)) * np.sqrt(0.95 * 0.05 / 120)
    assert cells["coverage"].mean() > 0.93


def test_intervals_cover_on_normal_rows_with_strongly_correlated_moments():
    tasks = [("breast cancer", 10, seed) for seed in range(25)]
    trials = pd.DataFrame(gather(real_coverage.moments_trial, tasks, 1))
    assert_covers(trials["log-odds"], 0.93)
    assert_covers(trials["sds"], 0.9)
    textbook = pd.DataFrame(gather(real_coverage.moments_trial, [(*tasks[0], "features")], 1))
    assert textbook["sds"].item() < 0.6


def test_the_widened_band_covers_on_real_rows_where_the_posterior_does_not():
    trials = pd.DataFrame(
        gather(real_coverage.rows_trial, [("spam", 1000, s) for s in range(50)], 1)
    )
    assert_covers(trials["band"], 0.93)
    assert trials["unwidened"].mean() < 0.75


@pytest.mark.parametrize("flaw", ["heavy tails", "unequal covariances"])
def test_the_matching_model_holds_the_true_log_odds_where_lda_does_not(flaw):
    tasks = [(flaw, 10, 200, seed, False) for seed in range(16)]
    trials = pd.DataFrame(gather(curved_coverage.world_trial, tasks, 1))
    assert_covers(trials["matching model"], 0.92)
    assert trials["normal LDA"].mean() < 0.8


def test_the_posterior_predicts_better_than_its_peers_from_few_rows():
    tasks = [(name, "near 3p", seed) for name in ("iris", "crabs", "wine") for seed in range(4)]
    ratios = prediction.relative_loss(pd.DataFrame(gather(prediction.trial, tasks, 1)))
    overall = np.exp(np.log(ratios).mean())
    assert overall["LDA"] < 0.5
    assert overall[["Ledoit-Wolf", "logistic"]].max() < 1


def test_raw_tables_fit_or_are_refused_for_a_leak():
    outcomes = [
        raw_tables.attempt(X, y)["outcome"] for _, X, y in islice(raw_tables.raw_tables(), 8)
    ]
    assert set(outcomes) <= {"fitted", "refused: a leak"}
    assert outcomes.count("fitted") > 4


def test_intervals_on_scores_cover_with_weights_groups_and_folds():
    tasks = product(["Pima"], ["weights", "15 groups", "folds, 40 groups"], range(12))
    trials = pd.DataFrame(gather(scored_coverage.trial, tasks, 1))
    runs = (trials["Interval"] == "AUC").cumsum()
    assert_covers(trials.groupby(runs)["covered"].mean(), 0.93)


def test_intervals_on_single_rows_cover():
    trials = pd.DataFrame(gather(single_rows.rows_trial, product(["Pima"], [100], range(40)), 1))
    for _, shares in trials.groupby("Interval")["covered"]:
        assert_covers(shares, 0.93)


def test_noise_is_called_signal_only_by_the_wrong_methods():
    trials = gather(false_alarms.shuffled_trial, product(["tissue"], range(6), [False]), 1)
    trials += gather(false_alarms.grouped_trial, product([8], range(12)), 1)
    alarms = pd.DataFrame(trials).set_index("Method")["alarm"]
    wrong = alarms.index.str.contains("wrong")
    assert alarms[wrong].mean() > 0.6
    assert alarms[~wrong].sum() <= stats.binom((~wrong).sum(), 0.05).ppf(0.999)
