"""Array types, and the small matrix tools that every layer shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[Any]  # float64, but for a few hot loops in float32
type Indices = NDArray[Any]
type Mask = NDArray[np.bool_]
type Labels = NDArray[Any]

CACHE_VALUES = 2**16
"""How many float64 values stay in a core's cache between passes."""

STORED_VALUES = 2**24
"""The most values (128 MB) that one variable of a posterior holds."""


def blocks(length: int, size: int) -> Iterator[slice]:
    """Cut ``range(length)`` into slices of ``size``, which is raised to 1 if need be."""
    size = max(size, 1)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def evenly_spaced(count: int, length: int) -> Indices:
    return np.arange(count) * length // count


def apportion(total: int, weights: np.ndarray) -> Indices:
    """Whole numbers in about these proportions, which sum to ``total``."""
    ends = np.floor(np.cumsum(weights) * total / weights.sum() + 0.5).astype(int)
    return np.diff(ends, prepend=0)


def surely_finite(matrix: Floats) -> bool:
    """False if any cell is NaN or infinite, or on overflow. A product is the fastest pass."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.ones(len(matrix)) @ matrix if matrix.shape[1] > 8 else matrix.sum()
    return bool(np.isfinite(sums).all())


def group_by_pattern(missing: Mask) -> list[Indices]:
    """List the rows that share each distinct row of ``missing``."""
    if not len(missing):
        return []
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def triangular_root(*rows: Floats) -> Floats:
    """Return the triangular R whose R'R is A'A, where A stacks ``rows``."""
    return np.linalg.qr(np.vstack(rows), mode="r")


def symmetric_inverse(matrices: Floats) -> Floats:
    """Invert a stack of symmetric matrices, so that the result is exactly symmetric."""
    inverse = np.linalg.inv(matrices)
    return (inverse + inverse.mT) * 0.5


def eliminate(blocks: Floats) -> Floats:
    """Overwrite positive definite matrices (size, size, ...) with their LU factors.

    LAPACK would spend longer on each tiny matrix's overhead. Returns the pivots.
    """
    for j in range(len(blocks) - 1):
        blocks[j + 1 :, j] /= blocks[j, j]
        blocks[j + 1 :, j + 1 :] -= blocks[j + 1 :, j, None] * blocks[j, j + 1 :]
    return np.einsum("jj...->j...", blocks)


def solve_many(blocks: Floats, targets: Floats) -> Floats:
    """Solve such matrices (size, size, stack) for ``targets`` (size, columns, stack), in place."""
    pivots = eliminate(blocks)
    for j in range(len(blocks) - 1):
        targets[j + 1 :] -= blocks[j + 1 :, j, None] * targets[j]
    targets /= pivots[:, None]
    for j in reversed(range(1, len(blocks))):
        targets[:j] -= blocks[j, :j, None] * targets[j]
    return targets
