"""Small seeded versions of the validation studies."""

import numpy as np
import pandas as pd
import pytest

from examples.studies import coverage, prediction, ranks
from examples.studies.short_runs import gather
from examples.studies.worlds import Cell
from tests.helpers import z_limit


@pytest.mark.parametrize("setting", ["3 rows", "24 rows, 20% missing"])
def test_ranks_of_the_truth_are_uniform(setting):
    table = pd.DataFrame(ranks.ranks("gibbs", [setting], 60))
    assert min(ranks.uniformity(table[name]) for name in ranks.QUANTITIES) > 0.001 / 5


def test_the_planted_fault_is_caught():
    table = pd.DataFrame(ranks.ranks(ranks.FAULTY, ["12 rows"], 100))
    assert min(ranks.uniformity(table[name]) for name in ranks.QUANTITIES) < 0.001 / 5


def test_intervals_cover():
    runs = 40
    cells = coverage.by_cell([Cell(10, 100, 1.5, coverage.RARE)], runs, jobs=1)
    cells = cells[~cells["interval"].isin(coverage.COUNTS) & (cells["runs"] == runs)]
    assert len(cells) > 10
    assert cells["coverage"].min() > 0.95 - z_limit(len(cells)) * np.sqrt(0.95 * 0.05 / runs)
    assert cells["coverage"].mean() > 0.9


def test_the_posterior_predicts_better_than_its_peers_from_few_rows():
    tasks = [(name, "near 3p", seed) for name in ("iris", "crabs", "wine") for seed in range(4)]
    ratios = prediction.relative_loss(pd.DataFrame(gather(prediction.trial, tasks, 1)))
    overall = np.exp(np.log(ratios).mean())
    assert overall["ours"] < min(0.5, overall["Ledoit-Wolf"], overall["logistic"])
