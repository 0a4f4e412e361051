"""Seeds, and the one distribution that NumPy lacks."""

import copy
import math
from functools import lru_cache
from numbers import Integral

import numpy as np

from bayes_lda.support.arrays import Floats, Indices

type RandomState = int | np.random.Generator | np.random.RandomState | None


def as_seed(random_state: RandomState) -> int:
    """Reduce a ``random_state`` to one integer, without advancing the caller's generator."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        return int(np.random.default_rng(copy.deepcopy(random_state)).integers(2**63))
    raise ValueError(
        "random_state must be None, an integer from 0 to 2**63 - 1, a Generator or a "
        f"RandomState; got {random_state!r}."
    )


def wishart_root(
    rng: np.random.Generator, dof: Floats | float, size: int, stack: tuple[int, ...]
) -> Floats:
    """Draw R, shaped (*stack, rows, size), such that R'R is Wishart(dof, identity).

    This is Bartlett's construction. It stands in for ``dof`` standard normal rows with at most
    ``size`` of its own. Below ``size``, ``dof`` must be whole. Above, it may vary along the stack.
    """
    dofs = np.asarray(dof)[..., None]
    rows = min(math.ceil(dofs.min()), size)
    above = _above_diagonal(rows, size)
    root = np.zeros((*stack, rows * size))
    root[..., above] = rng.standard_normal((*stack, len(above)))
    root[..., :: size + 1] = np.sqrt(rng.chisquare(dofs - np.arange(rows), (*stack, rows)))
    return root.reshape(*stack, rows, size)


@lru_cache(maxsize=8)
def _above_diagonal(rows: int, size: int) -> Indices:
    return np.flatnonzero(~np.tri(rows, size, dtype=bool))
