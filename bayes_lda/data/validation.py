"""Turn what users pass into arrays, or say what is wrong with it."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_array

from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing


class DataWarning(UserWarning):
    """The fit is valid, but left out part of the data as redundant or undetermined."""


class NotEnoughDataError(ValueError):
    """The rows cannot be fitted as they are, though more rows might cure that."""


def column_names(X: Any) -> list[Any] | None:
    """The column names of a frame, or None for an array."""
    if not hasattr(X, "columns"):
        return None
    names = np.asarray(X.columns, dtype=object).tolist()
    if len(set(names)) < len(names):
        repeated = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise ValueError(f"X has more than one column named {listing(repeated)}. Rename them.")
    return names


def two_dimensional(X: Any) -> Any:
    """X with a shape to read. Frames keep their names, and Dask collections stay lazy."""
    return X if hasattr(X, "columns") or len(getattr(X, "shape", ())) == 2 else as_features(X)


def as_features(X: Any) -> Floats:
    """Return X as a numeric matrix, with NaN for missing cells and no needless copy."""
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        X = _frame_values(X)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if getattr(getattr(X, "dtype", None), "kind", "f") in "mM":
        raise ValueError("X holds dates or durations. Convert them to numbers first.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")


def _frame_values(frame: pd.DataFrame) -> Floats:
    dtypes = frame.dtypes.tolist()
    other = [j for j, dtype in enumerate(dtypes) if dtype.kind not in "fiub"]
    numeric = {"floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty"}
    refused = [j for j in other if pd.api.types.infer_dtype(frame.iloc[:, j]) not in numeric]
    if refused:
        raise ValueError(
            f"X has columns that are not numeric: {listing(frame.columns[refused])}. Drop them, "
            "or convert them: pandas.get_dummies(X, drop_first=True) for categories, "
            "pandas.to_numeric for numbers held as text, elapsed time for dates."
        )
    if other:
        frame = frame.astype("Float64")
    elif all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=None if len(set(dtypes)) == 1 else np.float64)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def rounding_of(X: Any) -> float:
    """The relative precision of X's numbers: that of float32 if any column has that type."""
    dtypes = np.asarray(X.dtypes).tolist() if hasattr(X, "dtypes") else [getattr(X, "dtype", "")]
    single = any(str(dtype).lower() == "float32" for dtype in set(dtypes))
    return float(np.finfo(np.float32 if single else np.float64).eps)


def refuse_infinity(values: Floats, rows: Indices, names: list[str]) -> None:
    """Raise if ``values``, which are these ``rows`` of X, hold an infinity."""
    infinite = np.isinf(values)
    if infinite.any():
        raise ValueError(
            f"X holds infinity in columns {listing(np.array(names)[infinite.any(axis=0)])}, at "
            f"row positions {listing(rows[infinite.any(axis=1)])}. Replace it with NaN to treat "
            "it as missing, or transform the column."
        )


def encode_labels(y: Any, n_rows: int) -> tuple[Labels, Indices]:
    """Return the sorted distinct labels, and each row's position among them."""
    y = _one_column(y)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent lengths: {n_rows} rows and {len(y)} labels.")
    # The hint keeps pandas from sizing its hash table by the number of rows.
    codes, distinct = pd.factorize(y, size_hint=64)
    if n_rows and codes.min() < 0:
        raise ValueError(
            f"y has missing labels (NaN or None) at row positions "
            f"{listing(np.flatnonzero(codes < 0))}. Drop those rows, or label them."
        )
    classes = np.asarray(distinct)
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        if any(isinstance(label, str) for label in classes):
            raise ValueError(f"y mixes text and other labels: {listing(classes)}. Use one type.")
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "c" or (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            f"Unknown label type: y is continuous ({listing(classes, most=3)}), but must hold "
            "class labels. Bin it, or convert it to text."
        )
    classes, rank = np.unique(classes, return_inverse=True)
    return classes, rank.astype(np.min_scalar_type(len(classes)))[codes]


def _one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return y
    # As objects, a NaN among text labels stays missing and does not become the label "nan".
    y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=2,
        )
        return y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array of labels; got shape {y.shape}.")
    return y


def label_positions(y: Any, classes: Labels, n_rows: int) -> Indices:
    """Each label's position in the ``classes`` of a fit."""
    found, codes = encode_labels(y, n_rows)
    position = {label: k for k, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"Unknown labels {listing(unknown)}; the classes are {listing(classes)}.")
    return np.array([position[label] for label in found.tolist()], dtype=np.intp)[codes]


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Return the weights, which count rows, as floats."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    invalid = ~np.isfinite(weights) | (weights < 0)
    if invalid.any():
        raise ValueError(
            "sample_weight is negative, missing or infinite at row positions "
            f"{listing(np.flatnonzero(invalid))}. Weights count rows."
        )
    return weights


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {listing(choices)}; got {value!r}.")


def check_count(name: str, value: Any, least: int, most: float = np.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = "up" if most == np.inf else f"to {most:,}"
        raise ValueError(f"{name} must be a whole number from {least} {limit}; got {value!r}.")
