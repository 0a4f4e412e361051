"""Go through rows in blocks, and by their pattern of gaps: never rows x draws at once."""

from collections.abc import Callable, Iterator

import numpy as np

from bayes_lda.data.containers import refuse_infinity
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.support.arrays import (
    CACHE_VALUES,
    Floats,
    Indices,
    Mask,
    blocks,
    group_by_pattern,
    surely_finite,
)
from bayes_lda.support.progress import tracked


def evaluate(
    for_pattern: Callable[[Seen], Callable[[Floats], Floats]],
    X: Floats,
    training: Training,
    width: int,
) -> Floats:
    """Stack, over the rows of X, the function that ``for_pattern`` gives for their features.

    ``width`` is how many values that function works on for each row.
    """
    if not len(X):  # one made-up row gives the shape of the answer
        return evaluate(for_pattern, np.zeros((1, X.shape[1])), training, width)[:0]
    result = np.empty(0)
    for function, rows, values in in_blocks(for_pattern, X, training, width):
        part = function(values)
        if not len(result):
            result = np.empty((len(X), *part.shape[1:]))
        result[rows] = part
    return result


def in_blocks[T](
    for_pattern: Callable[[Seen], T], X: Floats, training: Training, width: int
) -> Iterator[tuple[T, slice | Indices, Floats]]:
    """Yield ``for_pattern(observed)``, the positions of some rows that suit it, and their values.

    Missing cells come filled, in a way that only a marginal for their pattern can read.
    """
    units = training.units
    size = _block_rows(width, X.shape[1])
    for_complete = for_pattern(Seen.everything(len(units.kept)))
    incomplete: list[Indices] = []
    for block in tracked(list(blocks(len(X), size)), "Predicting"):
        values: Floats = X[block].astype(np.float64, copy=False)
        if surely_finite(values):
            yield for_complete, block, values
            continue
        rows = np.arange(block.start, block.stop)
        refuse_infinity(values, rows, training.schema.names)
        lacking = np.isnan(values[:, units.kept]).any(axis=1)
        incomplete.append(rows[lacking])
        if not lacking.all():
            yield for_complete, rows[~lacking], values[~lacking]
    if not incomplete:
        return
    rows = np.concatenate(incomplete)
    missing = np.isnan(X[np.ix_(rows, np.append(units.kept, training.relations.determined))])
    for alike in tracked(group_by_pattern(missing), "Marginalising"):
        seen, fill = _pattern(~missing[alike[0]], training)
        marginal = for_pattern(seen)
        for block in blocks(len(alike), size):
            yield marginal, rows[alike[block]], fill(X[rows[alike[block]]].astype(np.float64))


def _pattern(present: Mask, training: Training) -> tuple[Seen, Callable[[Floats], Floats]]:
    """What rows show that have these kept columns, then these determined ones; and their filling.

    A determined column shows a combination of the missing features. The filling is the point
    nearest the centre that agrees with all such combinations.
    """
    units, relations = training.units, training.relations
    observed, helpful = np.split(present, [len(units.kept)])
    lacking = units.kept[~observed]
    standing_in = relations.determined[helpful]
    seen = Seen.of(observed)
    to_features = np.empty((0, len(lacking)))
    if len(standing_in):
        slopes = relations.slopes()[helpful][:, units.kept] * units.scale
        sizes = np.linalg.norm(slopes, axis=1, keepdims=True)
        left, strengths, right = np.linalg.svd(slopes[:, ~observed] / sizes, full_matrices=False)
        real = strengths > 1e-6
        seen = Seen(observed, right[real])
        to_features = (left[:, real] / sizes / strengths[real]) @ right[real]

    def fill(values: Floats) -> Floats:
        values[:, lacking] = units.centre[~observed]
        if len(standing_in):
            expected = training.user_points(units.standardise(values))
            surprise = (values - expected)[:, standing_in]
            values[:, lacking] += surprise @ to_features * units.scale[~observed]
        return values

    return seen, fill


def _block_rows(width: int, n_columns: int) -> int:
    values_a_row = max(width, n_columns // 4, 16)
    in_cache = 4 * CACHE_VALUES // values_a_row
    # Each block reads all the coefficients, and with many features it takes rows to repay that.
    repaying = min(n_columns, 256, 32 * CACHE_VALUES // width)
    return max(in_cache, repaying)
