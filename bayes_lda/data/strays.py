"""Find rows so far from all the others that they would decide the fit alone."""

import numpy as np

from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing

_GAP = 1000
"""How many times further from the median a stray lies than any ordinary value does."""

_FEWEST_VALUES = 5
"""With fewer distinct ordinary values a large one is less surprising, so the gap is squared."""

_ADVICE = (
    "They would decide the fit alone. If they are codes for missing, replace them with NaN; if "
    "they are real, transform the column, as with a logarithm."
)


def refuse_strays(X: Floats, weights: Floats | None, sds: Floats, names: list[str]) -> None:
    """Raise, naming the rows, if some values dwarf the rest of their column."""
    if len(X) <= _FEWEST_VALUES:
        return
    # Only a column whose sd is far above the spread of a few of its rows is worth sorting.
    few = np.sort(X[:: len(X) // 24 + 1].astype(float), axis=0)
    low, middle, high = few[[len(few) // 4, len(few) // 2, -1 - len(few) // 4]]
    below, above = middle - low, high - middle
    spread = np.where((below > 0) & (above > 0), np.minimum(below, above), below + above)
    suspects = np.flatnonzero((sds > 60 * spread) & (spread > 0) | np.isnan(spread))
    counted = slice(None) if weights is None else np.flatnonzero(weights)
    found = {j: _strays(X[counted, j].astype(float)) for j in suspects}
    if columns := [j for j, rows in found.items() if len(rows)]:
        rows = np.arange(len(X))[counted][np.unique(np.concatenate(list(found.values())))]
        example = X[counted, columns[0]][found[columns[0]][0]]
        raise ValueError(
            f"At row positions {listing(rows)}, columns {listing(np.array(names)[columns])} hold "
            f"values such as {example:.10g}, over {_GAP:,} times further out than all the others. "
            + _ADVICE
        )


def refuse_stray_batch(batch: Table, earlier: Table) -> None:
    """Raise if a batch, too small to judge on its own, lies that far from the earlier rows."""
    comparable = batch.schema.names == earlier.schema.names
    if not comparable or earlier.weights.rows < 20 or not 0 < batch.weights.rows <= 20:
        return
    (counts, means, _), (_, earlier_means, sds) = batch.observed, earlier.observed
    reach = 10 * sds + np.ptp(earlier_means, axis=0)
    far = (counts > 0) & (sds > 0) & (np.abs(means - earlier_means.mean(axis=0)) > _GAP * reach)
    if far.any():
        raise ValueError(
            f"In this batch, columns {listing(np.array(batch.schema.names)[far.any(axis=0)])} hold "
            f"values over {_GAP:,} times further out than all the earlier rows. " + _ADVICE
        )


def _strays(column: Floats) -> Indices:
    seen = column[~np.isnan(column)]
    if len(seen) <= _FEWEST_VALUES:
        return np.empty(0, np.intp)
    distances = np.abs(column - np.median(seen))
    furthest = np.sort(distances)[len(seen) * 3 // 5 : len(seen)]
    for i in np.flatnonzero((furthest[1:] > _GAP * furthest[:-1]) & (furthest[:-1] > 0)):
        ordinary = distances <= furthest[i]
        varied = len(np.unique(column[ordinary])) >= _FEWEST_VALUES
        if varied or furthest[i + 1] > _GAP**2 * furthest[i]:
            return np.flatnonzero(distances > furthest[i])
    return np.empty(0, np.intp)
