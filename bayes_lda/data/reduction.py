"""Validate rows, and reduce them to a table with what a method needs of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_lda.data.containers import as_matrix
from bayes_lda.data.labels import encode_labels, has_own_order
from bayes_lda.data.levels import refuse_identifier
from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import MAX_CLASSES_WITH_GAPS, ScaledRows, check_classes_with_gaps
from bayes_lda.data.sample import RowSample, check_kept_rows
from bayes_lda.data.schema import Schema
from bayes_lda.data.strays import refuse_strays
from bayes_lda.data.sums import RawRows
from bayes_lda.data.table import Table
from bayes_lda.data.weights import WeightSums, as_weights
from bayes_lda.support.arrays import (
    Floats,
    Indices,
    Labels,
    triangular_root,
)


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
        pieces = [
            RawRows(X, None, weights, schema.names, own).reduce(1, needs.from_rows)
            for own in _positions_by_class(codes, len(classes))
        ]
        complete, gaps = _pooled(pieces)
    else:
        complete, gaps = RawRows(X, codes, weights, schema.names).reduce(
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


def _positions_by_class(codes: Indices, n_classes: int) -> list[Indices]:
    if n_classes <= 4:  # so few passes are quicker than a sort
        return [np.flatnonzero(codes == k) for k in range(n_classes)]
    ends = np.cumsum(np.bincount(codes, minlength=n_classes))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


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
