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
