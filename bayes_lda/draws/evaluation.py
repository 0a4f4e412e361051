"""Go through rows in blocks, and by their pattern of gaps: never rows x draws at once."""

from collections.abc import Callable, Iterator

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.data.validation import refuse_infinity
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
    for_pattern: Callable[[Mask], Callable[[Floats], Floats]],
    X: Floats,
    training: Training,
    width: int,
) -> Floats:
    """Stack, over the rows of X, the function that ``for_pattern`` gives for their features.

    ``width`` is how many values that function works on for each row.
    """
    result = np.empty(0)
    for function, rows, values in in_blocks(for_pattern, X, training, width):
        part = function(values)
        if not len(result):
            result = np.empty((len(X), *part.shape[1:]))
        result[rows] = part
    return result


def in_blocks[T](
    for_pattern: Callable[[Mask], T], X: Floats, training: Training, width: int
) -> Iterator[tuple[T, slice | Indices, Floats]]:
    """Yield ``for_pattern(observed)``, the positions of some rows that suit it, and their values.

    Missing cells come as the training mean, which a marginal does not read.
    """
    units, size = training.units, _block_rows(width, X.shape[1])
    for_complete = for_pattern(np.ones(len(units.kept), dtype=bool))
    incomplete: list[Indices] = []
    for block in tracked(list(blocks(len(X), size)), "Predicting"):
        values: Floats = X[block].astype(np.float64, copy=False)
        if surely_finite(values):
            yield for_complete, block, values
            continue
        rows = np.arange(block.start, block.stop)
        refuse_infinity(values, rows, training.table.schema.names)
        lacking = np.isnan(values[:, units.kept]).any(axis=1)
        incomplete.append(rows[lacking])
        if not lacking.all():
            yield for_complete, rows[~lacking], values[~lacking]
    if not incomplete:
        return
    rows, centre = np.concatenate(incomplete), units.pad(units.centre)
    missing = np.isnan(X[np.ix_(rows, units.kept)])
    for alike in tracked(group_by_pattern(missing), "Marginalising"):
        marginal = for_pattern(~missing[alike[0]])
        for block in blocks(len(alike), size):
            values = X[rows[alike[block]]]
            yield marginal, rows[alike[block]], np.where(np.isnan(values), centre, values)


def _block_rows(width: int, n_columns: int) -> int:
    values_a_row = max(width, n_columns // 4, 16)
    in_cache = 4 * CACHE_VALUES // values_a_row
    # Each block reads all the coefficients, and with many features it takes rows to repay that.
    repaying = min(n_columns, 256, 32 * CACHE_VALUES // width)
    return max(in_cache, repaying)
