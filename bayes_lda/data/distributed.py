"""Reduce Dask arrays and frames to a table where their blocks live."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.containers import is_dask
from bayes_lda.data.reduction import Needs, tabulate
from bayes_lda.data.table import Table

_FAN_IN = 8


def distributed_table(X: Any, y: Any, sample_weight: Any, needs: Needs) -> Table:
    """Merge the blocks' tables in a tree, so that no worker or client holds the rows."""
    import dask

    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    columns = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
    if _is_frame(X) and all(map(_is_frame, columns.values())):
        parts = _joined_tables(X, columns, needs)
    else:
        parts = _positional_tables(X, columns, needs)
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(_merge)(group) for group in groups]
    tables = _merge([parts[0].compute()])
    if not len(tables):
        raise ValueError("X has no rows.")
    return tables[0]


def _is_frame(collection: Any) -> bool:
    return is_dask(collection) and not hasattr(collection, "chunks")


def _joined_tables(X: Any, columns: dict[str, Any], needs: Needs) -> list[Any]:
    """Cut one expression into blocks. Cut apart, X and y could each be shuffled their own way."""
    for name, column in columns.items():
        if column.npartitions != X.npartitions:
            raise ValueError(f"X and {name} must be partitioned alike. Take both from one frame.")
    tables = X.map_partitions(
        _block_tables,
        *columns.values(),
        needs=needs,
        meta=pd.Series(dtype=object),
        enforce_metadata=False,
        transform_divisions=False,
    )
    return list(tables.to_delayed())


def _positional_tables(X: Any, columns: dict[str, Any], needs: Needs) -> list[Any]:
    """Cut the columns where X is cut. Rows pair by position, as they do in memory."""
    import dask

    if any(_is_shuffled(part) for part in (X, *columns.values())):
        raise ValueError(
            "After a Dask shuffle (set_index, merge or shuffle), rows have no fixed order, so they "
            "cannot pair by position. Pass X and y as columns of one Dask frame."
        )
    if _is_frame(X):
        blocks = X.to_delayed()
        sizes = dask.compute(*map(dask.delayed(len), blocks))
    else:
        X = _with_known_rows(X).rechunk({1: -1})
        blocks = X.to_delayed().ravel()
        sizes = X.chunks[0]
    pieces = (_cut(column, sizes, name) for name, column in columns.items())
    return [
        dask.delayed(_block_tables)(*block, needs=needs)
        for block in zip(blocks, *pieces, strict=True)
    ]


def _is_shuffled(collection: Any) -> bool:
    if not is_dask(collection):
        return False
    graph = (collection.optimize() if _is_frame(collection) else collection).__dask_graph__()
    names = {key[0] if isinstance(key, tuple) else key for key in graph}
    return any(
        str(name).startswith(("diskshuffle", "shuffle-barrier", "shuffle-p2p")) for name in names
    )


def _cut(column: Any, sizes: tuple[int, ...], name: str) -> list[Any]:
    if _is_frame(column):
        column = column.to_dask_array(lengths=True)
    if is_dask(column):
        column = _with_known_rows(column)
    if len(column) != sum(sizes):
        raise ValueError(f"X and {name} have inconsistent lengths: {sum(sizes)} and {len(column)}.")
    if is_dask(column):
        return list(column.rechunk({0: tuple(sizes)}).to_delayed().ravel())
    ends = np.cumsum(sizes)
    by_position = column.iloc if isinstance(column, pd.Series) else np.asarray(column)
    return [by_position[end - size : end] for size, end in zip(sizes, ends, strict=True)]


def _with_known_rows(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _block_tables(X: Any, y: Any, sample_weight: Any = None, *, needs: Needs) -> pd.Series:
    """The block's table, or none if it is empty, in the form of a partition."""
    tables = [tabulate(X, y, sample_weight, needs)] if len(X) or len(y) else []
    return pd.Series(tables, dtype=object)


def _merge(parts: list[Any]) -> list[Table]:
    tables = [table for part in parts for table in part]
    return [reduce(Table.merge, tables)] if tables else []
