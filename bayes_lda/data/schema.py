"""What a table's columns are, and the reading of later tables against them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bayes_lda.data.containers import as_matrix, check_expansion, is_dask
from bayes_lda.data.levels import Level, is_numeric, level_positions, levels_of, merge_levels
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing

_EPSILONS = {np.dtype(kind): float(np.finfo(kind).eps) for kind in ("f2", "f4", "f8")}
_ONLY_COLUMNS = {"reset": False, "skip_check_array": True}
_DOUBLE = _EPSILONS[np.dtype(float)]


@dataclass(frozen=True, eq=False)
class Schema:
    """The user's columns, and the numeric features that they become.

    Attributes
    ----------
    columns : list of str
        Their names, or ``x0``, ``x1`` and so on for an array.
    naming : {"text", "other", "none"}
        What the names were. scikit-learn reports only those that are text.
    rounding : (columns,)
        The relative precision of each column's numbers as they were given.
    levels : dict
        For the position of each text or categorical column, its levels.
    drops_first : bool
        Whether each first level is a reference, with no dummy. Batches keep every dummy until they
        are fitted, since a later one may bring a new first level.
    ordered_labels : bool
        Whether the labels had an order of their own, other than the sorted one.
    """

    columns: list[str]
    naming: str
    rounding: Floats
    levels: dict[int, list[Level]] = field(default_factory=dict)
    drops_first: bool = False
    ordered_labels: bool = False

    @classmethod
    def of(cls, X: Any, ordered_labels: bool) -> Self:
        """The schema of an array or pandas frame."""
        if not isinstance(X, pd.DataFrame):
            rounding = np.full(X.shape[1], _epsilon(X.dtype))
            return cls(
                [f"x{j}" for j in range(X.shape[1])], "none", rounding, {}, False, ordered_labels
            )
        columns, naming = _column_names(X)
        dtypes = X.dtypes.tolist()
        levels = {
            j: levels_of(X.iloc[:, j], columns[j])
            for j, dtype in enumerate(dtypes)
            if dtype.kind not in "fiub" and not is_numeric(X.iloc[:, j])
        }
        levels = {j: own for j, own in levels.items() if own}
        rounding = np.array([_epsilon(dtype) for dtype in dtypes])
        return cls(columns, naming, rounding, levels, False, ordered_labels)

    @cached_property
    def features(self) -> list[tuple[int, Level | None]]:
        """Each feature's column, and its level if it is a dummy."""
        return [(j, level) for j in range(len(self.columns)) for level in self._dummies(j)]

    @cached_property
    def sources(self) -> Indices:
        """(features,): each one's column."""
        return np.array([j for j, _ in self.features])

    @cached_property
    def names(self) -> list[str]:
        """What messages, tables and plots call the features."""
        if not self.levels:
            return self.columns
        names = [self.columns[j] + ("" if v is None else f"={v}") for j, v in self.features]
        _refuse_repeats(names)
        return names

    @property
    def text_names(self) -> Labels:
        """scikit-learn's ``feature_names_in_``."""
        if self.naming != "text":
            raise AttributeError("The columns had no names that are text.")
        return np.array(self.columns, dtype=object)

    @property
    def feature_rounding(self) -> Floats:
        return self.rounding[self.sources] if self.levels else self.rounding

    def merge(self, other: "Schema") -> "Schema":
        levels = {
            j: merge_levels(self.levels.get(j, []), other.levels.get(j, []))
            for j in sorted(self.levels | other.levels)
        }
        return replace(
            self,
            rounding=np.maximum(self.rounding, other.rounding),
            levels=levels,
            ordered_labels=self.ordered_labels or other.ordered_labels,
        )

    def read(self, X: Any) -> Floats:
        """Check X against the columns, and return its features."""
        X = as_matrix(X)
        self.check(X)
        return self.encode(X.compute() if is_dask(X) else X)

    def check(self, X: Any) -> None:
        """Refuse other columns than these, in scikit-learn's words."""
        if hasattr(X, "columns"):
            found, naming = _column_names(X)
            if found == self.columns:
                return
            # Columns numbered from zero have pandas' default names, which are as good as none.
            unnamed = _is_numbered(found) and self.naming == "text"
            if not (unnamed or self.naming == "none") and not (
                _is_numbered(self.columns) and naming == "text"
            ):
                validate_data(LDA(self.columns, True), _header(found), **_ONLY_COLUMNS)
            X = _header(found) if naming == "text" else np.empty((1, len(found)))
        elif self.naming != "text" and X.shape[1] == len(self.columns):
            return
        validate_data(LDA(self.columns, self.naming == "text"), X, **_ONLY_COLUMNS)

    def encode(self, X: Any) -> Floats:
        """The features of an array or frame that has these columns, with no needless copy."""
        if not isinstance(X, pd.DataFrame):
            return self.encode(pd.DataFrame(X)) if self.levels else X
        if not self.levels:
            return _numbers(X)
        check_expansion(len(X), len(self.features), "numbers and dummies")
        values = np.empty((len(X), len(self.features)), order="F")
        sources = self.sources
        numeric = [j for j in range(len(self.columns)) if j not in self.levels]
        values[:, np.isin(sources, numeric)] = _numbers(X.iloc[:, numeric])
        for j, levels in self.levels.items():
            positions = level_positions(X.iloc[:, j], levels, self.columns[j])[:, None]
            dummies = positions == np.arange(len(levels))[-len(self._dummies(j)) :]
            values[:, sources == j] = np.where(positions < 0, np.nan, dummies)
        return values

    def _dummies(self, column: int) -> list[Any]:
        levels = self.levels.get(column, [None])
        return levels[1:] if self.drops_first and len(levels) > 1 else levels


class LDA(BaseEstimator):
    """Columns in the form that scikit-learn checks, under the name that it then reports."""

    def __init__(self, columns: list[str], named: bool) -> None:
        self.n_features_in_ = len(columns)
        if named:
            self.feature_names_in_ = np.array(columns, dtype=object)


def _column_names(frame: Any) -> tuple[list[str], str]:
    given = frame.columns.tolist()
    is_text = {isinstance(name, str) for name in given}
    if len(is_text) > 1:
        raise ValueError("X mixes text and other column names. Use X.rename(columns=str).")
    names = list(map(str, given))
    _refuse_repeats(names)
    return names, "text" if is_text == {True} else "other"


def _is_numbered(names: list[str]) -> bool:
    return names == list(map(str, range(len(names))))


def _header(names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(np.empty((1, len(names))), columns=names)


def _refuse_repeats(names: list[str]) -> None:
    if len(set(names)) < len(names):
        index = pd.Index(names)
        repeated = index[index.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listing(repeated)}. Rename them.")


def _epsilon(dtype: Any) -> float:
    if not isinstance(dtype, np.dtype):  # nullable, Arrow and sparse types wrap one
        dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", None))
    return _EPSILONS.get(dtype, _DOUBLE)


def _numbers(frame: pd.DataFrame) -> Floats:
    dtypes = frame.dtypes.tolist()
    other = [j for j, dtype in enumerate(dtypes) if dtype.kind not in "fiub"]
    if refused := [j for j in other if not _converts(frame.iloc[:, j])]:
        raise ValueError(
            f"Columns {listing(frame.columns[refused])} were numeric in fit, and are not now."
        )
    if other:
        frame = frame.astype(object).astype("Float64")
    elif all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=None if len(set(dtypes)) == 1 else np.float64)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _converts(column: pd.Series) -> bool:
    return is_numeric(column.astype(object))
