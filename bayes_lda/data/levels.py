"""Text and categorical columns: their levels, and each cell's position among them."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.support.arrays import Indices
from bayes_lda.support.printing import listing

MAX_LEVELS = 1000
_FEW_LEVELS = 10
_NUMERIC = {"floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty"}

type Level = str | int | float


def is_numeric(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return pd.api.types.infer_dtype(column) in _NUMERIC or bool(column.isna().all())


def levels_of(column: pd.Series, name: str) -> list[Level]:
    """A categorical's levels in its own order, or the distinct texts in sorted order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if len(column.cat.categories) > MAX_LEVELS:
            column = column.cat.remove_unused_categories()
        levels = [_plain(level) for level in column.cat.categories]
    else:
        cells = column.dropna()
        all_text = pd.api.types.infer_dtype(cells) == "string"
        levels = _texts((cells.unique() if all_text else cells).tolist(), name)
    if len(levels) > MAX_LEVELS:
        raise ValueError(_identifier_message(name, len(levels), len(column)))
    return levels


def refuse_identifier(name: str, n_levels: int, n_rows: float) -> None:
    if n_levels > max(_FEW_LEVELS, n_rows / 2) or n_levels > MAX_LEVELS:
        raise NotEnoughDataError(_identifier_message(name, n_levels, n_rows))


def level_positions(column: pd.Series, levels: list[Level], name: str) -> Indices:
    """Each cell's position in ``levels``; -1 if it is missing or none of them."""
    codes, distinct = pd.factorize(column)
    found = [_plain(value) for value in distinct]
    kinds, known_kinds = ({isinstance(value, str) for value in part} for part in (found, levels))
    if kinds and not kinds & known_kinds:
        raise ValueError(
            f"Column {name!r} holds {listing(found, most=3)}, which are of another type than its "
            f"levels in fit, {listing(levels, most=3)}."
        )
    position = {level: i for i, level in enumerate(levels)}
    return np.array([position.get(value, -1) for value in found] + [-1])[codes]


def merge_levels(first: list[Level], second: list[Level]) -> list[Level]:
    """The levels of both. Sorted texts stay sorted, as if they had been read together."""
    merged = list(dict.fromkeys(first + second))
    if all(pd.Index(levels).is_monotonic_increasing for levels in (first, second)):
        return sorted(merged, key=lambda level: (isinstance(level, str), level))
    return merged


def _texts(values: list[Any], name: str) -> list[Level]:
    if others := [value for value in values if not isinstance(value, str)]:
        raise ValueError(
            f"Column {name!r} holds {listing(others[:1])}, but must be all numbers, all text "
            "or categorical. Drop it, or convert it: dates to the time elapsed, and a mixture "
            "with pandas.to_numeric or astype('category')."
        )
    if len(values) > 2 * _FEW_LEVELS:
        numbers = pd.to_numeric(pd.Series(values[:MAX_LEVELS]), errors="coerce")
        if numbers.notna().mean() > 0.8:
            raise ValueError(
                f"Column {name!r} holds numbers as text, such as {listing(values, most=3)}. "
                "Convert it with pandas.to_numeric, or astype('category') if they are codes."
            )
    return sorted(map(str, values))


def _plain(value: Any) -> Level:
    """A level that JSON can hold. Intervals, dates and the like go by their text."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float) else str(value)


def _identifier_message(name: str, n_levels: int, n_rows: float) -> str:
    return (
        f"Column {name!r} has {n_levels:,} levels in {n_rows:,.0f} rows, so it looks like an "
        "identifier or free text. Drop it, or group its levels."
    )
