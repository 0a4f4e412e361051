"""Find the columns that others determine, and those that no shared covariance can describe.

Either kind makes the likelihood unbounded, so they are settled before any fit.
"""

import numpy as np

from bayes_lda.data.completion import complete, is_wide
from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.table import Table
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.support.arrays import Floats, Indices, Mask, triangular_root
from bayes_lda.support.printing import listing

DEPENDENT = 1e-6
"""A column that keeps less than this share of its sd, given others, is a combination of them."""

LOOSEST = 1e-3
"""Where the rounding of those columns could have left more, the share rises, at most to this."""

type Dependencies = dict[int, Indices]
"""For each redundant column, the columns that determine it."""


def redundant_columns(table: Table, names: np.ndarray, noise: Floats) -> Dependencies:
    """Find them, given the share of each column's sd that rounding may account for."""
    moments = table.complete
    if moments.dof >= table.n_features and smallest_pivot(moments.root) > _tolerance(noise):
        return {}
    if table.has_gaps:
        return {} if is_wide(table) else _redundant_despite_gaps(table, names, noise)
    both = _with_class_means(moments)
    if moments.dof < 2 * moments.n_features:
        # So few rows leave some combination constant within classes by chance; a prior or
        # shrinkage deals with that. Only a copied column is then certainly redundant.
        if rank(both, _tolerance(noise)) == rank(moments.root, _tolerance(noise)):
            return _dependencies(both, noise)
        return _copies(both, noise) if moments.dof >= 3 else {}
    redundant = _dependencies(both, noise)
    kept = np.delete(np.arange(len(names)), list(redundant))
    for j, parents in _dependencies(moments.root[:, kept], noise[kept]).items():
        raise separation_error(f"A combination of {listing(names[kept[[*parents, j]]])}")
    return redundant


def smallest_pivot(root: Floats) -> float:
    """The least share of its sd that any column keeps, given the columns before it."""
    if len(root) < root.shape[1]:
        return 0.0
    triangle = triangular_root(root) if np.tril(root, -1).any() else root
    return float(np.abs(np.diag(triangle) / _sizes(root)).min())


def rank(root: Floats, tolerance: float = DEPENDENT) -> int:
    """How many directions vary, with each column divided by its own size."""
    return int(np.linalg.matrix_rank(root / _sizes(root), tol=tolerance / 2))


def separation_error(subject: str) -> NotEnoughDataError:
    return NotEnoughDataError(
        f"{subject} is constant within each class but differs between classes, which no normal "
        "model can describe. If it leaks the label, drop it; if it is real, it classifies those "
        "classes without a model."
    )


def _sizes(root: Floats) -> Floats:
    return np.maximum(np.linalg.norm(root, axis=0), np.finfo(float).tiny)


def _tolerance(noise: Floats) -> float:
    """The share of a column's sd that the rounding of columns with this ``noise`` could leave."""
    return min(max(2 * float(np.linalg.norm(noise)), DEPENDENT), LOOSEST)


def _with_class_means(moments: Moments) -> Floats:
    """Within and between roots together, the latter capped so that it cannot drown the former.

    A dependency within the classes is redundancy only if the class means obey it too.
    """
    between = moments.between_root
    within_sizes = np.linalg.norm(moments.root, axis=0)
    varying = within_sizes > 0
    excess = np.abs(between[:, varying] / within_sizes[varying]).max(initial=1)
    return np.vstack([moments.root, between / excess])


def _dependencies(root: Floats, noise: Floats) -> Dependencies:
    """Go through the columns in order, keeping each that the kept ones do not determine."""
    columns = root / _sizes(root)
    basis = np.zeros((min(root.shape), len(root)))
    inverse = np.zeros((len(basis), len(basis)))  # takes coordinates in the basis to the columns
    kept: list[int] = []
    dependencies = {}
    for j, column in enumerate(columns.T):
        size = len(kept)
        known = basis[: len(kept)]
        coordinates = known @ column
        residual = column - coordinates @ known
        residual -= (known @ residual) @ known  # Gram-Schmidt needs a second pass
        slopes = inverse[:size, :size] @ coordinates
        length = np.linalg.norm(residual)
        tolerance = _tolerance(np.append(slopes * noise[kept], noise[j]))
        if length > tolerance:
            basis[size] = residual / length
            inverse[: size + 1, size] = np.append(-slopes, 1) / length
            kept.append(j)
        else:
            needed = _needed(slopes, inverse[:size, :size], coordinates, tolerance)
            dependencies[j] = np.array(kept, dtype=np.intp)[needed]
    return dependencies


def _needed(slopes: Floats, inverse: Floats, coordinates: Floats, tolerance: float) -> Mask:
    """Which columns a combination needs. Two near-copies can take large slopes that cancel."""
    large = np.abs(slopes) > 10 * tolerance
    irreplaceable = large & (np.abs(slopes) > tolerance * np.linalg.norm(inverse, axis=1))
    if (irreplaceable == large).all():
        return large
    parents = np.linalg.inv(inverse)[:, irreplaceable]
    misfit = coordinates - parents @ np.linalg.lstsq(parents, coordinates)[0]
    return irreplaceable if np.linalg.norm(misfit) <= tolerance else large


def _copies(root: Floats, noise: Floats) -> Dependencies:
    """Find columns that are another in new units, without comparing all pairs."""
    columns = root / _sizes(root)
    tolerances = np.clip(2 * noise, DEPENDENT, LOOSEST)
    probe = np.cos(np.arange(len(root)) + 1.0)
    signature = np.abs(probe @ columns) / np.linalg.norm(probe)
    order, copies = np.argsort(signature), {}
    for alike in np.split(order, np.flatnonzero(np.diff(signature[order]) > tolerances.max()) + 1):
        alike = np.sort(alike)
        while len(alike) > 1:
            first = alike[:1]
            alike = alike[1:]
            misfit = 1 - np.abs(columns[:, first[0]] @ columns[:, alike])
            same = misfit < np.maximum(tolerances[first], tolerances[alike]) ** 2
            copies.update(dict.fromkeys(alike[same].tolist(), first))
            alike = alike[~same]
    return dict(sorted(copies.items()))


def _redundant_despite_gaps(table: Table, names: np.ndarray, noise: Floats) -> Dependencies:
    """Let a rough completion propose each dependency, and the observed cells confirm it."""
    rough = complete(table).root
    rough = rough / _sizes(rough)
    precision = np.linalg.inv(rough.T @ rough + 1e-3 * np.eye(len(names)))
    partial_correlations = np.abs(precision) / np.sqrt(np.diag(precision))
    rows = table.as_rows()
    redundant: Dependencies = {}
    for j in np.flatnonzero(np.diag(precision) > 3)[::-1].tolist():
        if j in redundant:
            continue
        suspects = np.argsort(-partial_correlations[j])
        suspects = np.append(j, suspects[~np.isin(suspects, [j, *redundant])])
        # Take as many suspects as enough rows see together, trying the likeliest few first.
        seen_so_far = np.logical_and.accumulate(~rows.missing[:, suspects], axis=1)
        rows_needed = np.arange(len(suspects)) + len(table.classes) + 3
        testable = np.count_nonzero(rows.counts @ seen_so_far >= rows_needed)
        for count in sorted({min(testable, 8), testable} - {0, 1}):
            parents = _confirmed_parents(table, j, np.sort(suspects[1:count]), names, noise)
            if parents is not None:
                group = np.append(parents, j)
                child = _least_missed(group, rows)
                redundant[child] = group[group != child]
                break
    return dict(sorted(redundant.items()))


def _least_missed(group: Indices, rows: ScaledRows) -> int:
    """The column of a dependency to leave out: the last, unless another loses far fewer cells.

    Its cell is lost in a row that lacks two of the others, and so cannot recover either.
    """
    missing = rows.missing[:, group]
    lost = (rows.counts * (missing.sum(axis=1) > 1)) @ ~missing
    return int(group[lost.argmin() if lost[-1] > 2 * lost.min() + 2 else -1])


def _confirmed_parents(
    table: Table, column: int, suspects: Indices, names: np.ndarray, noise: Floats
) -> Indices | None:
    """Those of the suspects that determine the column in every row that sees them all."""
    tried = np.append(suspects, column)
    parents = _dependencies(table.select(tried).complete.root, noise[tried]).get(len(suspects))
    if parents is None:
        return None
    involved = np.append(suspects[parents], column)
    seen = table.select(involved).complete
    if len(parents) and len(parents) in _dependencies(_with_class_means(seen), noise[involved]):
        return involved[:-1]
    holds_within = len(parents) in _dependencies(seen.root, noise[involved])
    if holds_within and seen.dof > 2 * len(names) and seen.n > table.class_sizes.sum() / 2:
        raise separation_error(f"A combination of {listing(names[involved])}")
    return None
