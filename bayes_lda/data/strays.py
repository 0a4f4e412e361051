"""Find rows so far from all the others that they would decide the fit alone."""

import numpy as np

from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing

_GAP = 1000
"""How many times further from the median a stray lies than any ordinary value does."""

_FEWEST_VALUES = 5  # distinct ordinary ones: among fewer, a large amount is no surprise


def refuse_strays(X: Floats, weights: Floats | None, sds: Floats, names: list[str]) -> None:
    """Raise, naming the rows, if a few values dwarf the rest of their column."""
    if len(X) <= _FEWEST_VALUES:
        return
    # Only a column whose sd is far above the spread of its first rows is worth sorting.
    head = np.sort(X[:24], axis=0).astype(float)
    spread = head[-1 - len(head) // 4] - head[len(head) // 4]
    suspects = np.flatnonzero((sds > 30 * spread) & (spread > 0) | np.isnan(spread))
    counted = slice(None) if weights is None else np.flatnonzero(weights)
    found = {j: _strays(X[counted, j].astype(float)) for j in suspects}
    if columns := [j for j, rows in found.items() if len(rows)]:
        rows = np.arange(len(X))[counted][np.unique(np.concatenate(list(found.values())))]
        example = X[counted, columns[0]][found[columns[0]][0]]
        raise ValueError(
            f"At row positions {listing(rows)}, columns {listing(np.array(names)[columns])} hold "
            f"values such as {example:.10g}, over {_GAP:,} times further out than all the others. "
            "They would decide the fit alone. If they are codes for missing, replace them with "
            "NaN; if they are real, transform the column, as with a logarithm."
        )


def _strays(column: Floats) -> Indices:
    seen = column[~np.isnan(column)]
    if len(seen) <= _FEWEST_VALUES:
        return np.empty(0, np.intp)
    distances = np.abs(column - np.median(seen))
    ordered = np.sort(distances)[: len(seen)]
    furthest = ordered[len(seen) * 4 // 5 - 1 :]
    for ordinary in furthest[:-1][furthest[1:] > _GAP * furthest[:-1]]:
        if len(np.unique(column[distances <= ordinary])) >= _FEWEST_VALUES:
            return np.flatnonzero(distances > ordinary)
    return np.empty(0, np.intp)
