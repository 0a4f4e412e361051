"""Rows that may have missing cells, and the normal law of what they lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lda.support.arrays import Floats, Indices, Mask, group_by_pattern, triangular_root


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Rows scaled by the roots of their weights, so that their residuals are alike and independent.

    The residuals are ``values - design @ means``. Rows with one pattern of missing cells can be
    rotated among themselves, so any number of them reduces to at most ``classes + features``.

    Attributes
    ----------
    design : (rows, classes)
        Before any reduction, the root of the row's weight, in its class's column.
    values : (rows, features)
        NaN where missing.
    counts : (rows,)
        Summed over one pattern, how many of the user's rows have that pattern.
    """

    design: Floats
    values: Floats
    counts: Floats

    @classmethod
    def of_rows(cls, X: Floats, codes: Indices, weights: Floats, n_classes: int) -> Self:
        roots = np.sqrt(weights)[:, None]
        members = codes[:, None] == np.arange(n_classes)
        return cls(roots * members, roots * X, weights)

    @classmethod
    def none(cls, n_classes: int, n_features: int) -> Self:
        return cls(np.empty((0, n_classes)), np.empty((0, n_features)), np.empty(0))

    @classmethod
    def stack(cls, parts: Sequence["ScaledRows"]) -> Self:
        return cls(
            np.concatenate([part.design for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: Indices | Mask) -> "ScaledRows":
        return ScaledRows(self.design[rows], self.values[rows], self.counts[rows])

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def reduced(self) -> "ScaledRows":
        """The same likelihood in as few rows as each pattern needs."""
        n_classes = self.design.shape[1]
        parts, untouched = [], np.ones(len(self), dtype=bool)
        for rows in group_by_pattern(self.missing):
            observed = ~self.missing[rows[0]]
            if len(rows) <= n_classes + observed.sum():
                continue
            root = triangular_root(np.hstack([self.design[rows], self.values[rows][:, observed]]))
            values = np.full((len(root), len(observed)), np.nan)
            values[:, observed] = root[:, n_classes:]
            counts = np.full(len(root), self.counts[rows].sum() / len(root))
            parts.append(ScaledRows(root[:, :n_classes], values, counts))
            untouched[rows] = False
        return ScaledRows.stack([self[untouched], *parts]) if parts else self

    def residuals(self, means: Floats, precision: Floats, noise: Floats | float = 0.0) -> Floats:
        """Residuals (stack, rows, features), with missing cells set from observed ones (eq. 9).

        They get their conditional mean, or a conditional draw if the rows of ``noise`` are
        Normal(0, precision).
        """
        residuals = np.where(self.missing, 0.0, self.values - self.design @ means)
        pull = noise - residuals @ precision
        for rows, columns, block in self._missing_blocks(precision):
            solved = np.linalg.solve(block, pull[:, rows, columns, None])
            residuals[:, rows, columns] = solved[..., 0]
        return residuals

    def conditional_scatter(self, precision: Floats) -> Floats:
        """The expected scatter of the missing cells about their conditional means."""
        scatter = np.zeros_like(precision)
        for rows, columns, block in self._missing_blocks(precision[None]):
            cells = (columns[:, :, None], columns[:, None, :])
            np.add.at(scatter, cells, np.linalg.inv(block[0]) * self.counts[rows, None])
        return scatter

    def _missing_blocks(self, precision: Floats) -> Iterator[tuple[Indices, Indices, Floats]]:
        flat = precision.reshape(len(precision), -1)
        for rows, columns, cells in self._batches:
            yield rows, columns, flat.take(cells, axis=1)

    @cached_property
    def _batches(self) -> list[tuple[Indices, Indices, Indices]]:
        """Rows that lack equally many cells, so that one batched solve serves them all."""
        lacking = self.missing.sum(axis=1)
        batches: list[tuple[Indices, Indices, Indices]] = []
        for size in np.unique(lacking):
            rows = np.flatnonzero(lacking == size)
            columns = self.missing[rows].nonzero()[1].reshape(len(rows), size)
            cells = columns[:, :, None] * self.values.shape[1] + columns[:, None, :]
            batches.append((rows[:, None], columns, cells))
        return batches
