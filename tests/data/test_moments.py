import tracemalloc
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayes_lda import PluginLDA
from bayes_lda.data.reduction import Needs, tabulate
from bayes_lda.data.table import Table
from tests.helpers import punch, simulate, z_limit


def assert_moments_of(table, X, y, **tolerance):
    moments = table.complete
    labels = np.unique(y)
    means = np.array([X[y == label].mean(axis=0) for label in labels])
    residuals = X - means[np.searchsorted(labels, y)]
    assert_allclose(moments.counts, [np.sum(y == label) for label in labels])
    assert_allclose(moments.means, means, atol=1e-10, **tolerance)
    assert_allclose(moments.root.T @ moments.root, residuals.T @ residuals, atol=1e-8, **tolerance)


@pytest.mark.parametrize("from_rows", [False, True])
@pytest.mark.parametrize(("sizes", "p"), [((40_000, 7, 20_000), 8), ((4, 5), 30), ((3, 1), 1)])
def test_blocked_pass_matches_the_definition(sizes, p, from_rows):
    X, y = simulate(sizes, p)
    assert_moments_of(tabulate(X, y, needs=Needs(from_rows=from_rows)), X, y, rtol=1e-9)


def test_a_huge_offset_costs_no_digits():
    X, y = simulate((500, 500))
    shifted = X + 1e10
    exact = tabulate(shifted - 1e10, y).complete
    assert_allclose(tabulate(shifted, y).complete.root, exact.root, rtol=1e-10, atol=1e-10)


@given(st.lists(st.integers(1, 59), unique=True, max_size=6), st.integers(0, 99))
def test_merging_any_split_gives_the_whole(cuts, seed):
    X, y = simulate((25, 20, 15), seed=seed)
    parts = [tabulate(X[rows], y[rows]) for rows in np.split(np.arange(60), sorted(cuts))]
    assert_moments_of(reduce(Table.merge, parts), X, y)


@given(st.lists(st.integers(0, 4), min_size=20, max_size=20).filter(any))
def test_weights_are_counts(weights):
    X, y = simulate((10, 10))
    assert_moments_of(tabulate(X, y, weights), X.repeat(weights, 0), y.repeat(weights))


def test_incomplete_rows_reduce_to_a_few_for_each_pattern():
    X, y = simulate((10_000, 10_000))
    moments = tabulate(punch(X, 0.3), y)
    assert len(moments.incomplete) <= 7 * (2 + 2)
    assert_allclose(moments.class_sizes, [10_000, 10_000])


def test_fitting_copies_no_more_than_a_tenth_of_the_rows():
    X, y = simulate((250_000, 250_000), 20)
    tracemalloc.start()
    PluginLDA().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("batches", [1, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_row_sample_is_bounded_and_stands_for_every_class(batches, weighted):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [150_000, 49_900, 100]))
    X = np.arange(len(y), dtype=float)[:, None]
    weights = rng.uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    parts = (
        tabulate(X[rows], y[rows], weights[rows] if weighted else None, Needs(sample=True))
        for rows in np.array_split(np.arange(len(y)), batches)
    )
    sample = reduce(Table.merge, parts).sample
    assert len(sample.codes) <= 4096 + 200
    assert np.count_nonzero(sample.codes == 2) == 100
    for k in (0, 1):
        for late in (False, True):
            own = (sample.codes == k) & ((sample.values[:, 0] >= 100_000) == late)
            truth = weights[(y == k) & ((X[:, 0] >= 100_000) == late)].sum()
            error = np.linalg.norm(sample.totals[own])
            assert abs(sample.totals[own].sum() - truth) < z_limit(4) * error
