"""The package's warning and error, and checks on plain settings."""

from numbers import Integral
from typing import Any

import numpy as np

from bayes_lda.support.printing import listing


class DataWarning(UserWarning):
    """The fit is valid, but left out part of the data as redundant or undetermined."""


class NotEnoughDataError(ValueError):
    """The rows cannot be fitted as they are, though more rows might cure that."""


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {listing(choices)}; got {value!r}.")


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}; got {value!r}.")


def as_numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers; got {values!r}.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, with no missing value; got {values!r}.")
    return array
