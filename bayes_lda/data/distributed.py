"""Dask arrays and frames: pair their rows with labels, and reduce them where they live."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_lda.data.containers import check_aligned, is_dask, misaligned
from bayes_lda.data.reduction import Needs, tabulate
from bayes_lda.data.table import Table

_FAN_IN = 8


class _Part(NamedTuple):
    """The table of some blocks, and how their indexes compare with X's.

    ``drifts`` has an entry for each column whose index differed in some block: the sum of its
    hashes less X's. Over all blocks, that is zero just if it is the same index in another order.
    """

    table: Table
    drifts: dict[str, int]


def distributed_table(X: Any, y: Any, sample_weight: Any, needs: Needs) -> Table:
    """Merge the blocks' tables in a tree, so that no worker or client holds the rows."""
    import dask

    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    parts = _on_blocks(partial(_tabulated, needs=needs), X, y, sample_weight)
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(_merge)(group) for group in groups]
    for table, drifts in parts[0].compute():
        for name, drift in drifts.items():
            if drift % 2**64 == 0:
                raise misaligned("X", name)
        return table
    raise ValueError("X has no rows.")


def paired(X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any, Any]:
    """The rows in memory, each with its own label and weight."""
    given = [X, y, sample_weight]
    if _is_frame(X) and y is not None and is_dask(y):
        import dask

        parts = dask.compute(*_on_blocks(lambda *block: block, X, y, sample_weight))
        blocks = [block for part in parts for block in part]
        for position, pieces in enumerate(zip(*blocks, strict=True)):
            given[position] = (pd.concat if hasattr(pieces[0], "iloc") else np.concatenate)(pieces)
    elif any(map(is_dask, given)):
        _refuse_shuffled(*given)
        given = [part.compute() if is_dask(part) else part for part in given]
    check_aligned(X=given[0], y=given[1], sample_weight=given[2])
    return given[0], given[1], given[2]


def _on_blocks(function: Callable[..., Any], X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """For each block, a delayed sequence of the function's result, or of nothing if it is empty."""
    columns = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
    apply = partial(_as_partition, function)
    joinable = _is_frame(X) and all(map(_is_frame, columns.values()))
    return (_joined if joinable else _by_position)(apply, X, columns)


def _is_frame(collection: Any) -> bool:
    return is_dask(collection) and not hasattr(collection, "chunks")


def _joined(apply: Callable[..., Any], X: Any, columns: dict[str, Any]) -> list[Any]:
    """Cut one expression into blocks. Cut apart, X and y could each be shuffled their own way."""
    for name, column in columns.items():
        if column.npartitions != X.npartitions:
            raise ValueError(f"X and {name} must be partitioned alike. Take both from one frame.")
    tables = X.map_partitions(
        apply,
        *columns.values(),
        meta=pd.Series(dtype=object),
        enforce_metadata=False,
        transform_divisions=False,
    )
    return list(tables.to_delayed())


def _by_position(apply: Callable[..., Any], X: Any, columns: dict[str, Any]) -> list[Any]:
    """Cut the columns where X is cut. Rows pair by position, as they do in memory."""
    import dask

    _refuse_shuffled(X, *columns.values())
    if _is_frame(X):
        blocks = X.to_delayed()
        sizes = dask.compute(*map(dask.delayed(len), blocks))
    else:
        X = _with_known_rows(X).rechunk({1: -1})
        blocks = X.to_delayed().ravel()
        sizes = X.chunks[0]
    pieces = (_cut(column, sizes, name) for name, column in columns.items())
    return [dask.delayed(apply)(*block) for block in zip(blocks, *pieces, strict=True)]


def _refuse_shuffled(*collections: Any) -> None:
    if any(map(_is_shuffled, collections)):
        raise ValueError(
            "After a Dask shuffle (set_index, merge or shuffle), rows have no fixed order, so they "
            "cannot pair by position. Pass X and y as columns of one Dask frame."
        )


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


def _as_partition(function: Callable[..., Any], X: Any, *columns: Any) -> pd.Series:
    results = [function(X, *columns)] if len(X) or len(columns[0]) else []
    return pd.Series(results, dtype=object)


def _tabulated(X: Any, y: Any, sample_weight: Any = None, *, needs: Needs) -> _Part:
    drifts = {}
    for name, column in {"y": y, "sample_weight": sample_weight}.items():
        indexed = isinstance(X, pd.DataFrame) and isinstance(column, pd.Series)
        if indexed and not column.index.equals(X.index):
            own, of_X = (pd.util.hash_pandas_object(part.index).sum() for part in (column, X))
            drifts[name] = int(own) - int(of_X)
    return _Part(tabulate(X, y, sample_weight, needs), drifts)


def _merge(sequences: list[Any]) -> list[_Part]:
    parts = [part for sequence in sequences for part in sequence]
    drifts: dict[str, int] = {}
    for part in parts:
        drifts |= {name: drifts.get(name, 0) + drift for name, drift in part.drifts.items()}
    return [_Part(reduce(Table.merge, (part.table for part in parts)), drifts)] if parts else []
