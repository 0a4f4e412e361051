"""Class labels, as sorted classes and each row's position among them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from bayes_lda.support.arrays import Indices, Labels
from bayes_lda.support.printing import listing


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
    classes, rank = np.unique(_plain_labels(np.asarray(distinct)), return_inverse=True)
    return classes, rank.astype(np.min_scalar_type(len(classes)))[codes]


def label_positions(y: Any, classes: Labels, n_rows: int) -> Indices:
    """Each label's position in the ``classes`` of a fit."""
    found, codes = encode_labels(y, n_rows)
    position = {label: k for k, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"Unknown labels {listing(unknown)}; the classes are {listing(classes)}.")
    return np.array([position[label] for label in found.tolist()], dtype=np.intp)[codes]


def class_labels(classes: Labels) -> pd.Index:
    return pd.Index(classes, name="class")


def has_own_order(y: Any) -> bool:
    """Whether y is an ordered categorical whose order is not the sorted one."""
    if isinstance(y, pd.DataFrame):
        y = y.squeeze(axis=1)
    if getattr(getattr(getattr(y, "dtype", None), "pyarrow_dtype", None), "ordered", False):
        y = pd.array(y).__arrow_array__()
    dtype = getattr(y.to_pandas() if hasattr(y, "to_pandas") else y, "dtype", None)
    ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    return bool(ordered and not dtype.categories.is_monotonic_increasing)  # type: ignore[union-attr]


def _plain_labels(classes: Labels) -> Labels:
    """Labels as text, whole numbers or booleans, which sort, print and save."""
    if classes.dtype.kind == "O":
        is_text = [isinstance(label, str) for label in classes]
        if all(is_text):
            return classes
        if any(is_text):
            raise ValueError(f"y mixes text and other labels: {listing(classes)}. Use one type.")
        if all(np.isscalar(label) for label in classes):
            classes = np.array(classes.tolist())
    if classes.dtype.kind not in "Ubiufc":
        raise ValueError(
            f"Unknown label type: y holds {listing(classes, most=3)}, but labels must be text, "
            "whole numbers or booleans. Convert them, as with pandas.Series(y).astype(str)."
        )
    fractional = classes.dtype.kind == "f" and not np.equal(np.modf(classes)[0], 0).all()
    if classes.dtype.kind == "c" or fractional or (classes == np.inf).any():
        raise ValueError(
            f"Unknown label type: y is continuous ({listing(classes, most=3)}), but must hold "
            "class labels. Bin it, or convert it to text."
        )
    return classes


def _one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return y
    # As objects, a NaN among text labels stays missing and does not become the label "nan".
    as_objects = isinstance(y, list | tuple) or isinstance(
        getattr(y, "dtype", None), np.dtypes.StringDType
    )
    y = np.asarray(y, dtype=object if as_objects else None)
    if y.ndim == 2 and y.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=2,
        )
        return y[:, 0]
    if y.ndim != 1:
        raise ValueError(
            f"y should be a 1d array of labels; got shape {y.shape}. If a label has several "
            "parts, as a tuple does, join them into text."
        )
    return y
