"""Reduce Dask arrays and frames to a table where their blocks live."""

from functools import reduce
from typing import Any

import numpy as np

from bayes_lda.data.reduction import tabulate
from bayes_lda.data.table import Table

_FAN_IN = 8


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def distributed_table(X: Any, y: Any, sample_weight: Any, from_rows: bool) -> Table:
    """Merge the blocks' tables in a tree, so that no worker or client holds the rows."""
    import dask

    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions; got {X.ndim}.")
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    if hasattr(X, "chunks") and len(X.chunks[1]) > 1:
        X = X.rechunk({1: -1})
    pieces = zip(
        np.ravel(X.to_delayed()),
        _split_like(X, y, "y"),
        _split_like(X, sample_weight, "sample_weight"),
        strict=True,
    )
    parts = [dask.delayed(_block_table)(*piece, from_rows) for piece in pieces]
    while len(parts) > 1:
        parts = [
            dask.delayed(_merge)(parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)
        ]
    table: Table | None = parts[0].compute()
    if table is None:
        raise ValueError("X has no rows.")
    return table


def _split_like(X: Any, column: Any, name: str) -> list[Any]:
    """Cut ``column`` where X is cut. Rows pair by position, as they do in memory."""
    import dask.array as da

    if column is None:
        return [None] * X.npartitions
    if is_dask(column) and not hasattr(X, "chunks") and not hasattr(column, "chunks"):
        if column.npartitions != X.npartitions:
            raise ValueError(f"X and {name} must be partitioned alike. Take both from one frame.")
        return list(column.to_delayed())
    sizes = _row_chunks(X)
    if not is_dask(column):
        column = da.from_array(np.asarray(column), chunks=-1)
    elif hasattr(column, "chunks"):
        column = column.compute_chunk_sizes() if np.isnan(column.shape[0]) else column
    else:
        column = column.to_dask_array(lengths=True)
    if len(column) != sum(sizes):
        raise ValueError(f"X and {name} have inconsistent lengths: {sum(sizes)} and {len(column)}.")
    return list(column.rechunk({0: sizes}).to_delayed().ravel())


def _row_chunks(X: Any) -> tuple[int, ...]:
    if not hasattr(X, "chunks"):
        return tuple(X.map_partitions(len).compute())
    return tuple((X.compute_chunk_sizes() if np.isnan(X.shape[0]) else X).chunks[0])


def _block_table(X: Any, y: Any, sample_weight: Any, from_rows: bool) -> Table | None:
    return tabulate(X, y, sample_weight, from_rows) if len(X) or len(y) else None


def _merge(parts: list[Table | None]) -> Table | None:
    present = [part for part in parts if part is not None]
    return reduce(Table.merge, present) if present else None
