"""Bring the containers that users pass down to three: arrays, pandas frames and Dask."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing

MAX_EXPANDED_CELLS = 2**27
"""The most cells (1 GB) that a sparse matrix or a table's dummies may expand to at once."""


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None


def as_matrix(X: Any) -> Any:
    """X as a numeric array, a pandas frame, or a Dask collection that stays lazy."""
    if type(X) is np.ndarray and X.ndim == 2 and X.shape[1] and X.dtype.kind in "fiub":
        return X
    if hasattr(X, "dims") and is_dask(X):  # xarray over Dask
        X = X.data
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if is_dask(X):
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions; got {X.ndim}.")
        return X
    if isinstance(X, pd.DataFrame) and X.shape[1]:
        return X
    if issparse(X):
        check_expansion(X.shape[0], X.shape[-1], "a dense array")
        X = X.toarray()
    if getattr(getattr(X, "dtype", None), "kind", "f") in "mM":
        raise ValueError("X holds dates or durations. Convert them to numbers first.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, np.ndarray) and X.dtype.kind in "OUT" and _holds_words(X):
        raise ValueError("X is an array with text in it. For categories, pass a pandas frame.")
    precisions = [np.float64, np.float32]
    return check_array(
        X, dtype=precisions, ensure_all_finite=False, ensure_min_samples=0, input_name="X"
    )


def _holds_words(X: np.ndarray) -> bool:
    texts = pd.Series([cell for cell in X.ravel().tolist() if isinstance(cell, str)], dtype=object)
    return bool(pd.to_numeric(texts, errors="coerce").isna().any())


def check_expansion(n_rows: int, n_columns: int, form: str) -> None:
    if n_rows * n_columns > MAX_EXPANDED_CELLS:
        raise ValueError(
            f"As {form}, X has {n_rows:,} x {n_columns:,} cells, and the limit is "
            f"{MAX_EXPANDED_CELLS:,}. Pass it in batches of rows, to partial_fit or to predict."
        )


def check_aligned(**given: Any) -> None:
    """Refuse pandas or xarray objects with one index in two orders, as rows pair by position."""
    indexed = [
        (name, index) for name, value in given.items() if (index := row_index(value)) is not None
    ]
    for (first_name, first), (second_name, second) in combinations(indexed, 2):
        if len(first) != len(second) or first.equals(second):
            continue
        if first.isin(second).all() and second.isin(first).all():
            raise misaligned(first_name, second_name)


def row_index(value: Any) -> pd.Index | None:
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.index
    return value.indexes.get(value.dims[0]) if hasattr(value, "indexes") and value.dims else None


def row_labels(X: Any, n_rows: int, y: Any = None) -> pd.Index:
    """The rows' own index, or their labels', or else their positions."""
    indexes = (index for part in (X, y) if (index := row_index(part)) is not None)
    return next(indexes, pd.RangeIndex(n_rows, name="row"))


def is_positional(labels: pd.Index) -> bool:
    """Whether ``row_labels`` made these up."""
    return isinstance(labels, pd.RangeIndex) and labels.name == "row"


def take_rows(value: Any, rows: Indices) -> Any:
    """Some rows of whatever a scikit-learn estimator may be given, by position."""
    value = value.to_pandas() if hasattr(value, "to_pandas") else value
    if issparse(value):
        return value.tocsr()[rows]
    return value.iloc[rows] if hasattr(value, "iloc") else np.asanyarray(value)[rows]


def misaligned(first: str, second: str) -> ValueError:
    return ValueError(
        f"{first} and {second} have the same index in different orders. To pair rows by index, "
        f"align them, as with {second}.reindex({first}.index). To pair them by position, pass "
        f"arrays, as with {second}.to_numpy()."
    )


def refuse_infinity(values: Floats, rows: Indices, names: list[str]) -> None:
    """Raise if ``values``, which are these ``rows`` of X, hold an infinity."""
    infinite = np.isinf(values)
    if infinite.any():
        raise ValueError(
            f"X holds infinity in columns {listing(np.array(names)[infinite.any(axis=0)])}, at "
            f"row positions {listing(rows[infinite.any(axis=1)])}. Replace it with NaN to treat "
            "it as missing, or transform the column."
        )
