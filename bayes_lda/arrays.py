"""Array types, and the small matrix and random-number tools that every layer shares."""

import copy
from collections.abc import Iterator
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Labels = NDArray[Any]
type RandomState = int | np.random.Generator | np.random.RandomState | None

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
        return bool(
            np.isfinite(np.ones(len(matrix)) @ matrix if len(matrix.T) > 8 else matrix.sum()).all()
        )


def group_by_pattern(missing: Mask) -> list[Indices]:
    """List the rows that share each distinct row of ``missing``."""
    if not len(missing):
        return []
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1)


def triangular_root(*rows: Floats) -> Floats:
    """Return the triangular R whose R'R is A'A, where A stacks ``rows``."""
    return np.linalg.qr(np.vstack(rows), mode="r")


def symmetric_inverse(matrices: Floats) -> Floats:
    """Invert a stack of symmetric matrices, so that the result is exactly symmetric."""
    inverse = np.linalg.inv(matrices)
    return (inverse + inverse.mT) * 0.5


def wishart_root(rng: np.random.Generator, dof: float, size: int, stack: tuple[int, ...]) -> Floats:
    """Draw R, shaped (*stack, rows, size), such that R'R is Wishart(dof, identity).

    This is Bartlett's construction. It stands in for ``dof`` standard normal rows with at most
    ``size`` of its own. Below ``size``, ``dof`` must be whole.
    """
    rows = min(int(np.ceil(dof)), size)
    above = _above_diagonal(rows, size)
    root = np.zeros((*stack, rows * size))
    root[..., above] = rng.standard_normal((*stack, len(above)))
    root[..., :: size + 1] = np.sqrt(rng.chisquare(dof - np.arange(rows), (*stack, rows)))
    return root.reshape(*stack, rows, size)


@lru_cache(maxsize=8)
def _above_diagonal(rows: int, size: int) -> Indices:
    return np.flatnonzero(~np.tri(rows, size, dtype=bool))


def as_seed(random_state: RandomState) -> int:
    """Reduce a ``random_state`` to one integer, without advancing the caller's generator."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int(np.random.default_rng(copy.deepcopy(random_state)).integers(2**63))
    raise ValueError(
        "random_state must be None, an integer from 0 to 2**63 - 1, a Generator or a "
        f"RandomState; got {random_state!r}."
    )
