"""The Gibbs step for missing cells (eq. 9)."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_lda.data.rows import ScaledRows
from bayes_lda.support.arrays import Floats, Indices, group_by_pattern


@dataclass(frozen=True, eq=False)
class Fillable:
    """Incomplete rows, followed by blank ones.

    Rows that the reduction of a pattern removed, or that a weight stands for, have no observed
    residual but still bring noise. A Bartlett factor supplies it in at most ``features`` rows.

    Attributes
    ----------
    rows : ScaledRows
    diagonal, dofs : (blank rows,)
        Where each blank row has its chi variate, and that variate's degrees of freedom.
    gains : (incomplete rows,)
        The size of each row's noise, which is 1 unless weights are fractional.
    """

    rows: ScaledRows
    diagonal: Indices
    dofs: Floats
    gains: Floats

    @classmethod
    def of(cls, rows: ScaledRows) -> Self:
        n_classes = rows.design.shape[1]
        p = rows.values.shape[1]
        parts = [rows]
        dofs = []
        gains = np.ones(len(rows))
        diagonal: list[int] = []
        for alike in group_by_pattern(rows.missing):
            weight = rows.counts[alike].sum()
            dof = round(weight - len(alike), 6)
            if dof < p and (dof < 0 or dof % 1):
                # No rows can stand for a fraction of one, so the pattern's own carry its weight.
                gains[alike] = np.sqrt(weight / len(alike))
                dof = 0
            size = min(math.ceil(dof), p)
            blank = np.tile(np.where(rows.missing[alike[0]], np.nan, 0), (size, 1))
            parts.append(ScaledRows(np.zeros((size, n_classes)), blank, np.zeros(size)))
            diagonal += range(size)
            dofs += [dof - position for position in range(size)]
        return cls(
            ScaledRows.stack(parts), np.array(diagonal, dtype=np.intp), np.array(dofs), gains
        )


def draw_residuals(
    rng: np.random.Generator, fillable: Fillable, means: Floats, precision_root: Floats
) -> Floats:
    """Draw the rows' residuals (walkers, rows, features) about ``means``, given what is seen.

    The precision is ``precision_root.mT @ precision_root``.
    """
    rows, walkers = fillable.rows, len(means)
    blank = np.arange(len(rows) - len(fillable.dofs), len(rows))
    noise = rng.standard_normal((walkers, *rows.values.shape))
    noise[:, : len(fillable.gains)] *= fillable.gains[:, None]
    noise[:, blank] *= np.arange(noise.shape[2]) > fillable.diagonal[:, None]
    noise[:, blank, fillable.diagonal] = np.sqrt(
        rng.chisquare(fillable.dofs, (walkers, len(blank)))
    )
    return rows.residuals(means, precision_root.mT @ precision_root, noise @ precision_root)
