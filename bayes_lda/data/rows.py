"""Rows that may have missing cells, and the normal law of what they lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayes_lda.support.arrays import Floats, Indices, Mask, group_by_pattern, triangular_root

MAX_CLASSES_WITH_GAPS = 1000

_FEW_GAPS = 8


def check_classes_with_gaps(n_classes: int) -> None:
    if n_classes > MAX_CLASSES_WITH_GAPS:
        raise ValueError(
            f"Fitting with missing cells is limited to {MAX_CLASSES_WITH_GAPS:,} classes, and y "
            f"has {n_classes:,}. Drop the incomplete rows, or impute them."
        )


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
        parts = []
        untouched = np.ones(len(self), dtype=bool)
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
        flat = precision.reshape(len(precision), -1)
        for batch in self._batches:
            block = flat.take(batch.cells, axis=1)
            solved = np.linalg.solve(block, pull[:, batch.rows, batch.columns])
            residuals[:, batch.rows, batch.columns] = solved
        return residuals

    def conditional_scatter(self, precision: Floats) -> Floats:
        """The expected scatter of the missing cells about their conditional means."""
        scatter = np.zeros(precision.size)
        for batch in self._batches:
            counts = self.counts[batch.rows].sum(axis=2, keepdims=True)
            covariances = counts * np.linalg.inv(precision.take(batch.cells))
            scatter += np.bincount(batch.cells.ravel(), covariances.ravel(), precision.size)
        return scatter.reshape(precision.shape)

    @cached_property
    def _batches(self) -> list["_Batch"]:
        """Patterns of equally many rows and gaps, so that one batched solve serves them all."""
        patterns = group_by_pattern(self.missing)
        lacking = self.missing.sum(axis=1)
        by_shape: dict[tuple[int, int], list[Indices]] = {}
        for alike in patterns:
            # With few gaps a row is cheaper alone than in a batch of its pattern's own shape.
            for rows in alike[:, None] if lacking[alike[0]] <= _FEW_GAPS else [alike]:
                by_shape.setdefault((lacking[rows[0]], len(rows)), []).append(rows)
        batches = []
        for (size, _), members in by_shape.items():
            rows = np.array(members)
            columns = self.missing[rows[:, 0]].nonzero()[1].reshape(len(rows), size, 1)
            cells = columns * self.values.shape[1] + columns.mT
            batches.append(_Batch(rows[:, None], columns, cells))
        return batches


class _Batch(NamedTuple):
    rows: Indices  # (patterns, 1, rows)
    columns: Indices  # (patterns, gaps, 1)
    cells: Indices  # (patterns, gaps, gaps), in a flattened features x features matrix
