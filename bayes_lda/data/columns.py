"""Decide which of a table's features to fit, and say why the others are ignored."""

import warnings
from dataclasses import replace

import numpy as np

from bayes_lda.data.learnable import Reasons, scarce_columns, unpaired_columns
from bayes_lda.data.levels import refuse_identifier
from bayes_lda.data.redundancy import redundant_columns, separation_error
from bayes_lda.data.relations import Relations
from bayes_lda.data.table import Table
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.support.arrays import Indices
from bayes_lda.support.printing import listing

_CONSTANT = 1e-13  # of the column's magnitude
_MOST_REASONS = 10


def settle_levels(table: Table) -> Table:
    """Keep the levels that some row has, with the first of them as the reference."""
    schema = table.schema
    if not schema.levels or schema.drops_first:
        return table
    counts, means, _ = table.observed
    used = {
        f
        for f, size in zip(schema.features, np.vecdot(counts.T, means.T), strict=True)
        if size > 1e-9
    }
    n_rows = max(table.weights.rows, table.class_sizes.sum())
    levels = {}
    for j, declared in schema.levels.items():
        levels[j] = [level for level in declared if (j, level) in used] or declared[:1]
        refuse_identifier(schema.columns[j], len(levels[j]), n_rows)
    return table.recode(replace(schema, levels=levels, drops_first=True))


def informative_columns(table: Table, small_class: float) -> tuple[Indices, Relations]:
    """Return the features to fit and their relations to the others. Warn once about those.

    A feature may go unobserved in a class of up to ``small_class`` rows.
    """
    names = np.array(table.schema.names, dtype=object)
    counts, means, sds = table.observed
    magnitudes = np.abs(means).max(axis=0)
    reasons = scarce_columns(table, small_class) if table.has_gaps else {}

    flat = sds <= _CONSTANT * magnitudes
    flat[list(reasons)] = False
    if flat.any():
        separating = flat & (np.ptp(means, axis=0) > _CONSTANT * magnitudes)
        if separating.any():
            raise separation_error(f"Each of the columns {listing(names[separating])}")
        reasons |= dict.fromkeys(np.flatnonzero(flat).tolist(), "constant or empty")
    kept = _remaining(names, reasons)

    noise = table.schema.feature_rounding[kept] * magnitudes[kept] / sds[kept]
    redundant = redundant_columns(table.select(kept) if reasons else table, names[kept], noise)
    groups = [kept[[*parents, j]] for j, parents in redundant.items()]
    reasons |= {int(g[-1]): f"determined by {listing(names[g[:-1]])}" for g in groups}
    relations = Relations.among(table, groups, np.flatnonzero(flat & counts.any(axis=0)))

    if table.has_gaps:
        recovered = relations.recover_table(table)
        while True:  # ignoring a column changes what the others are seen beside
            kept = _remaining(names, reasons)
            if not (unpaired := unpaired_columns(recovered.select(kept), names[kept])):
                break
            reasons |= {int(kept[j]): reason for j, reason in unpaired.items()}
    if reasons:
        kept = _remaining(names, reasons)
        relations = relations.ignoring(np.array(list(reasons)), means.mean(axis=0))
        message = (
            f"Ignoring columns that add nothing, or cannot be learned: {_told(names, reasons)}."
        )
        warnings.warn(message, DataWarning, stacklevel=5)
    return kept, relations


def _remaining(names: np.ndarray, reasons: Reasons) -> Indices:
    if len(reasons) == len(names):
        raise NotEnoughDataError(
            f"Every column of X is constant, empty or too seldom observed: {_told(names, reasons)}."
        )
    return np.delete(np.arange(len(names)), list(reasons)) if reasons else np.arange(len(names))


def _told(names: np.ndarray, reasons: Reasons) -> str:
    by_reason: dict[str, list[str]] = {}
    for j, reason in sorted(reasons.items()):
        by_reason.setdefault(reason, []).append(names[j])
    parts = [f"{listing(columns)} ({reason})" for reason, columns in by_reason.items()]
    untold = sum(map(len, list(by_reason.values())[_MOST_REASONS:]))
    return "; ".join(parts[:_MOST_REASONS]) + (f"; and {untold} more" if untold else "")
