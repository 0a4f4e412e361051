"""Find the columns that add nothing, and those that no shared covariance can describe.

Either kind makes the likelihood unbounded, so they are settled before any fit.
"""

import warnings

import numpy as np

from bayes_lda.data.completion import complete, observed_moments
from bayes_lda.data.moments import Moments
from bayes_lda.data.relations import Relations
from bayes_lda.data.table import Table
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.support.arrays import Floats, Indices, triangular_root
from bayes_lda.support.printing import listing

DEPENDENT = 1e-6
"""A column that keeps less than this share of its sd, given others, is a combination of them.
Where rounding could have left more than that, the tolerance rises, to at most a thousandth."""

_CONSTANT = 1e-13  # of the column's magnitude

type Dependencies = dict[int, Indices]
"""For each redundant column, the columns that determine it."""


def informative_columns(table: Table) -> tuple[Indices, Relations]:
    """Return the columns to fit and their relations to the others. Warn once about those."""
    label = np.array(table.schema.names, dtype=object)
    _, means, sds = observed_moments(table)
    rounding = _CONSTANT * np.abs(means).max(axis=0)
    flat = sds <= rounding
    if (separating := flat & (np.ptp(means, axis=0) > rounding)).any():
        raise _separation_error(f"Each of the columns {listing(label[separating])}")
    if flat.all():
        raise NotEnoughDataError(f"Every column of X is constant or empty: {listing(label)}.")

    varying = np.flatnonzero(~flat)
    selected = table.select(varying) if flat.any() else table
    find = _redundant_despite_gaps if selected.has_gaps else _redundant
    noise = table.schema.rounding * (np.abs(means).max(axis=0)[varying] / sds[varying]).max()
    redundant = find(selected, label[varying], float(np.clip(2 * noise, DEPENDENT, 1e-3)))
    reasons = [f"{listing(label[flat])} (constant or empty)"] if flat.any() else []
    reasons += [
        f"{label[varying[j]]!r} (determined by {listing(label[varying[parents]])})"
        for j, parents in redundant.items()
    ]
    if reasons:
        rest = f"; and {len(reasons) - 10} more" if len(reasons) > 10 else ""
        message = f"Ignoring columns that add no information: {'; '.join(reasons[:10])}{rest}."
        warnings.warn(message, DataWarning, stacklevel=5)
    groups = [varying[[*parents, j]] for j, parents in redundant.items() if len(parents)]
    return np.delete(varying, list(redundant)), Relations.among(table, groups, means[0] * flat)


def smallest_pivot(root: Floats) -> float:
    """The least share of its sd that any column keeps, given the columns before it."""
    if len(root) < root.shape[1]:
        return 0.0
    triangle = triangular_root(root) if np.tril(root, -1).any() else root
    return float((np.abs(np.diag(triangle)) / np.linalg.norm(root, axis=0)).min())


def rank(root: Floats, tolerance: float = DEPENDENT) -> int:
    """How many directions vary, with each column divided by its own size."""
    return int(np.linalg.matrix_rank(root / np.linalg.norm(root, axis=0), tol=tolerance / 2))


def _redundant(table: Table, names: np.ndarray, tolerance: float) -> Dependencies:
    moments = table.complete
    if smallest_pivot(moments.root) > tolerance:
        return {}
    scale = np.linalg.norm(moments.root, axis=0)
    total = moments.total_root
    # A dependency within the classes is redundancy only if the class means obey it too.
    if rank(_with_unit_means(moments, scale), tolerance) == rank(moments.root, tolerance):
        return _dependencies(total, tolerance)
    if moments.dof < 2 * moments.n_features:
        # So few rows leave some combination constant within classes by chance; a prior or
        # shrinkage deals with that. Only a copied column is certainly redundant.
        return _copies(total, tolerance) if moments.dof >= 3 else {}
    kept = np.delete(np.arange(len(names)), list(redundant := _dependencies(total, tolerance)))
    for j, parents in _dependencies(moments.root[:, kept], tolerance).items():
        raise _separation_error(f"A combination of {listing(names[kept[[*parents, j]]])}")
    return redundant


def _with_unit_means(moments: Moments, scale: Floats) -> Floats:
    """Within and between roots together, the latter capped so that it cannot drown the former."""
    between = moments.between_root / scale
    return np.vstack([moments.root / scale, between / max(np.abs(between).max(), 1)])


def _dependencies(root: Floats, tolerance: float) -> Dependencies:
    """Go through the columns in order, keeping each that the kept ones do not determine."""
    columns = root / np.maximum(np.linalg.norm(root, axis=0), np.finfo(float).tiny)
    basis, kept, dropped = np.empty((len(root), 0)), [], []
    for j, column in enumerate(columns.T):
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
            column = column - basis @ (column @ basis)
        if (size := np.linalg.norm(column)) > tolerance:
            basis = np.column_stack([basis, column / size])
            kept.append(j)
        else:
            dropped.append(j)
    weights = np.linalg.lstsq(columns[:, kept], columns[:, dropped])[0]
    involved = np.abs(weights.T) > 10 * tolerance
    return {j: np.array(kept, int)[parents] for j, parents in zip(dropped, involved, strict=True)}


def _copies(root: Floats, tolerance: float) -> Dependencies:
    """Find columns that are another in new units, without comparing all pairs."""
    columns = root / np.linalg.norm(root, axis=0)
    probe = np.cos(np.arange(len(root)) + 1.0)
    signature = np.abs(probe @ columns) / np.linalg.norm(probe)
    order, copies = np.argsort(signature), {}
    for alike in np.split(order, np.flatnonzero(np.diff(signature[order]) > tolerance) + 1):
        alike = np.sort(alike)
        while len(alike) > 1:
            first, alike = alike[:1], alike[1:]
            same = 1 - np.abs(columns[:, first[0]] @ columns[:, alike]) < tolerance**2
            copies.update(dict.fromkeys(alike[same].tolist(), first))
            alike = alike[~same]
    return dict(sorted(copies.items()))


def _redundant_despite_gaps(table: Table, names: np.ndarray, tolerance: float) -> Dependencies:
    """Let a rough completion propose each dependency, and the observed cells confirm it."""
    rough = complete(table, rough=True).root
    correlation = rough.T @ rough / np.outer(*[np.linalg.norm(rough, axis=0)] * 2)
    precision = np.linalg.inv(correlation + 1e-3 * np.eye(len(names)))
    rows = table.as_rows()
    redundant: Dependencies = {}
    for j in np.flatnonzero(np.diag(precision) > 3)[::-1]:
        suspects = np.argsort(-np.abs(precision[j]) / np.sqrt(np.diag(precision)))
        suspects = suspects[~np.isin(suspects, list(redundant))]
        # Take as many suspects as enough rows see together.
        seen_so_far = np.logical_and.accumulate(~rows.missing[:, suspects], axis=1)
        rows_needed = np.arange(len(suspects)) + len(table.classes) + 3
        columns = np.sort(suspects[rows.counts @ seen_so_far >= rows_needed][:50])
        if j not in columns:
            continue
        found = _dependencies(table.select(columns).complete.root, tolerance)
        if (parents := found.get(np.searchsorted(columns, j))) is None:
            continue
        # More rows see the few columns involved, and the dependency must hold in them all.
        involved = np.append(columns[parents], j)
        confirming = table.select(involved).complete
        holds_within = len(parents) in _dependencies(confirming.root, tolerance)
        if len(parents) in _dependencies(confirming.total_root, tolerance):
            redundant[int(j)] = involved[:-1]
        elif holds_within and confirming.dof > 2 * len(names):
            raise _separation_error(f"A combination of {listing(names[involved])}")
    return dict(sorted(redundant.items()))


def _separation_error(subject: str) -> NotEnoughDataError:
    return NotEnoughDataError(
        f"{subject} is constant within each class but differs between classes, which no normal "
        "model can describe. If it leaks the label, drop it; if it is real, it classifies those "
        "classes without a model."
    )
