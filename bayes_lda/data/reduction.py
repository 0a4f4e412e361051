"""Reduce rows to a table, in cache-sized blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from bayes_lda.data.containers import as_matrix, refuse_infinity
from bayes_lda.data.labels import encode_labels, has_own_order
from bayes_lda.data.levels import refuse_identifier
from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import MAX_CLASSES_WITH_GAPS, ScaledRows, check_classes_with_gaps
from bayes_lda.data.sample import RowSample, check_kept_rows
from bayes_lda.data.schema import Schema
from bayes_lda.data.strays import refuse_strays
from bayes_lda.data.table import Table
from bayes_lda.data.weights import WeightSums, as_weights
from bayes_lda.support.arrays import (
    CACHE_VALUES,
    Floats,
    Indices,
    Labels,
    blocks,
    surely_finite,
    triangular_root,
)
from bayes_lda.support.printing import listing

WELL_CONDITIONED = 1e-3
"""While every column keeps this share of its sd given those before it, sums of products are
accurate to about ten digits."""


@dataclass(frozen=True)
class Needs:
    """What a method asks of the reading of rows.

    Attributes
    ----------
    from_rows : bool
        Factorise the centred rows themselves, and not sums of their products.
    sample : bool
        Keep a sample of the rows.
    all_rows : bool
        Keep every row in that sample.
    by_class : bool
        Keep a table of each class's own.
    check_size : callable
        Takes the numbers of classes and features, and refuses those past a limit.
    """

    from_rows: bool = False
    sample: bool = False
    all_rows: bool = False
    by_class: bool = False
    check_size: Callable[[int, int], None] | None = None

    def met_by(self, table: Table) -> bool:
        has_rows = table.sample.keeps_all or not self.all_rows
        return has_rows and (bool(table.parts) or not self.by_class)


MOMENTS_ONLY = Needs()


def tabulate(X: Any, y: Any, sample_weight: Any = None, needs: Needs = MOMENTS_ONLY) -> Table:
    """Validate the rows and return their table."""
    X = as_matrix(X)
    if not len(X):
        raise ValueError(f"X has 0 samples (shape {X.shape}), and a fit needs some.")
    schema = Schema.of(X, has_own_order(y))
    classes, codes = encode_labels(y, len(X))
    if needs.check_size:
        try:
            needs.check_size(len(classes), len(schema.names))
        except ValueError:
            for j, levels in schema.levels.items():  # the likelier cause of so many features
                refuse_identifier(schema.columns[j], len(levels), len(X))
            raise
    if needs.all_rows:
        check_kept_rows(len(X), len(schema.names))
    X, weights = schema.encode(X), as_weights(sample_weight, len(X))
    table = table_of(X, codes, weights, schema, classes, needs)
    if len(table.classes):
        refuse_strays(X, weights, table.observed[2], schema.names)
    return table


def table_of(
    X: Floats, codes: Indices, weights: Floats | None, schema: Schema, classes: Labels, needs: Needs
) -> Table:
    """The table of rows that are features already, with ``codes`` as positions in ``classes``."""
    sums = WeightSums.of(weights, len(X))
    sample = RowSample.none(X.shape[1])
    pieces = []
    if needs.by_class:
        if len(classes) > MAX_CLASSES_WITH_GAPS and np.isnan(X).any():
            check_classes_with_gaps(len(classes))
        order = np.argsort(codes, kind="stable")
        ends = np.cumsum(np.bincount(codes, minlength=len(classes)))
        pieces = [
            _Rows(X, None, weights, schema.names, own).reduce(1, needs.from_rows)
            for own in np.split(order, ends[:-1])
        ]
        complete, gaps = _pooled(pieces)
    else:
        complete, gaps = _Rows(X, codes, weights, schema.names).reduce(
            len(classes), needs.from_rows
        )

    weighted = (complete.counts > 0) | gaps.design.any(axis=0)
    parts = tuple(
        Table(schema, classes[[k]], moments, rows.reduced(), sums, sample)
        for k, (moments, rows) in enumerate(pieces)
        if weighted[k]
    )
    gaps = ScaledRows(gaps.design[:, weighted], gaps.values, gaps.counts).reduced()
    complete = Moments(complete.counts[weighted], complete.means[weighted], complete.root)
    table = Table(schema, classes[weighted], complete, gaps, sums, sample, parts=parts)
    if not (weighted.any() and (needs.sample or needs.all_rows)):
        return table
    positions = codes if weighted.all() else np.maximum(weighted.cumsum() - 1, 0)[codes]
    if needs.all_rows:
        return replace(table, sample=RowSample.every(X, positions, weights))
    return replace(table, sample=RowSample.of(X, positions, weights, table.class_sizes))


def _pooled(pieces: list[tuple[Moments, ScaledRows]]) -> tuple[Moments, ScaledRows]:
    """Join the moments and incomplete rows of single classes."""
    counts = np.concatenate([moments.counts for moments, _ in pieces])
    means = np.concatenate([moments.means for moments, _ in pieces])
    root = triangular_root(*(moments.root for moments, _ in pieces))
    gaps = [
        replace(rows, design=rows.design * (np.arange(len(pieces)) == k))
        for k, (_, rows) in enumerate(pieces)
        if len(rows)
    ]
    return Moments(counts, means, root), ScaledRows.stack([ScaledRows.none(*means.shape), *gaps])


@dataclass(frozen=True, eq=False)
class _Rows:
    """All the rows of X; or those at ``positions``, which are of one class and have no codes."""

    X: Floats
    codes: Indices | None
    weights: Floats | None
    names: list[str]
    positions: Indices | None = None

    def __len__(self) -> int:
        return len(self.X if self.positions is None else self.positions)

    def reduce(self, n_classes: int, from_rows: bool) -> tuple[Moments, ScaledRows]:
        """The moments of the complete rows, and the other rows.

        One pass sums products. If that would lose digits (wide or nearly collinear data), a
        second pass factorises the centred rows themselves.
        """
        by_products = not from_rows and len(self) > self.X.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            counts, means, scatter, gaps = self.sums(n_classes, by_products)
            root = None if scatter is None else _accurate_root(scatter)
            if root is None:
                root = self.centred_root(means)
            overflowed = ~np.isfinite(np.einsum("ij,ij->j", root, root))
        if overflowed.any():
            raise ValueError(
                f"Column {listing(np.array(self.names)[overflowed][:1])} holds values too large to "
                "square in float64. Rescale it."
            )
        return Moments(counts, means, root), gaps

    def sums(
        self, n_classes: int, products: bool
    ) -> tuple[Floats, Floats, Floats | None, ScaledRows]:
        """Counts, means and, if ``products``, scatter of the complete rows; then the other rows.

        Each class is summed about its own first row, so that no offset costs digits.
        """
        p = self.X.shape[1]
        counts, origins, totals = np.zeros(n_classes), *np.zeros((2, n_classes, p))
        scatter = np.zeros((p, p)) if products else None
        gaps = [ScaledRows.none(n_classes, p)]
        for X, codes, weights, incomplete in self._blocks():
            if incomplete is not None and len(incomplete[0]):
                check_classes_with_gaps(n_classes)
                gaps.append(ScaledRows.of_rows(*incomplete, n_classes))
            new_counts = np.bincount(codes, weights, n_classes)
            for k in np.flatnonzero((counts == 0) & (new_counts > 0)):
                origins[k] = X[np.argmax(codes == k)]
            counts += new_counts
            shifted = self._shifted(X, origins, codes)
            totals += membership(codes, weights, n_classes) @ shifted
            if scatter is not None:
                if self.weights is not None:
                    shifted *= np.sqrt(weights)[:, None]
                scatter += shifted.T @ shifted
        steps = totals / np.where(counts > 0, counts, 1)[:, None]
        if scatter is not None:
            scatter -= steps.T @ totals
        return counts, origins + steps, scatter, ScaledRows.stack(gaps)

    def centred_root(self, means: Floats) -> Floats:
        root: Floats = np.empty((0, self.X.shape[1]))
        for X, codes, weights, _ in self._blocks():
            root = triangular_root(root, self._shifted(X, means, codes) * np.sqrt(weights)[:, None])
        return root

    @staticmethod
    def _shifted(X: Floats, origins: Floats, codes: Indices) -> Floats:
        # Frames store columns. Following their order avoids a slow transposing pass.
        by_column = X.strides[0] < X.strides[1]
        shifted = origins.T.take(codes, axis=1).T if by_column else origins.take(codes, axis=0)
        return np.subtract(X, shifted, out=shifted)

    def _blocks(self) -> Iterator[tuple[Floats, Indices, Floats, tuple[Any, Any, Any] | None]]:
        """Yield each block's complete rows of positive weight, then its incomplete ones if any."""
        p = self.X.shape[1]
        for block in blocks(len(self), max(2 * CACHE_VALUES // p, 8 * p)):
            rows = block if self.positions is None else self.positions[block]
            X = self.X[block] if self.positions is None else _gathered(self.X, rows)
            codes = np.zeros(len(X), np.uint8) if self.codes is None else self.codes[rows]
            weights = np.ones(len(X)) if self.weights is None else self.weights[rows]
            if surely_finite(X) and (self.weights is None or weights.all()):
                yield X, codes, weights, None
                continue
            counted = weights > 0
            refuse_infinity(X[counted], np.r_[rows][counted], self.names)
            lacking = np.isnan(X).any(axis=1)
            whole = counted & ~lacking
            part = counted & lacking
            yield X[whole], codes[whole], weights[whole], (X[part], codes[part], weights[part])


def _gathered(X: Floats, rows: Any) -> Floats:
    """``X[rows]``, read in the order in which X is stored."""
    if X.flags.f_contiguous:
        return X.T.take(rows, axis=1).T
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


def membership(codes: Indices, weights: Floats, n_classes: int) -> Any:
    """(classes, rows): each row's weight under its class. Sparse pays only with many classes."""
    if n_classes <= 8:
        return (codes == np.arange(n_classes, dtype=codes.dtype)[:, None]) * weights
    return csc_array((weights, codes, np.arange(len(codes) + 1)), (n_classes, len(codes)))


def _accurate_root(scatter: Floats) -> Floats | None:
    varying = np.flatnonzero(np.diag(scatter))
    try:
        factor = np.linalg.cholesky(scatter[varying][:, varying], upper=True)
    except np.linalg.LinAlgError:
        return None
    if not (np.diag(factor) > WELL_CONDITIONED * np.sqrt(np.diag(scatter)[varying])).all():
        return None
    root = np.zeros((len(varying), len(scatter)))
    root[:, varying] = factor
    return root
