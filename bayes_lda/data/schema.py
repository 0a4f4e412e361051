"""What a table's columns are, and the reading of later tables against them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bayes_lda.data.validation import as_features, column_names, rounding_of, two_dimensional
from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import listing


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of a training table.

    Attributes
    ----------
    names : list of str
        What messages, tables and plots call them.
    text_names : bool
        Whether they came with names that are text, which scikit-learn reports and checks.
    rounding : float
        The relative precision of the numbers as they were given.
    """

    names: list[str]
    text_names: bool
    rounding: float

    @classmethod
    def of(cls, X: Any) -> Self:
        given = column_names(X)
        if given is None:
            return cls([f"x{j}" for j in range(X.shape[1])], False, rounding_of(X))
        is_text = [isinstance(name, str) for name in given]
        if any(is_text) and not all(is_text):
            raise ValueError("X mixes text and other column names. Use X.rename(columns=str).")
        return cls(list(map(str, given)), any(is_text), rounding_of(X))

    def read(self, X: Any) -> Floats:
        """Check X against the columns, and return its values."""
        X = two_dimensional(X)
        self.check(X)
        return as_features(X)

    def check(self, X: Any) -> None:
        validate_data(LDA(self), X, reset=False, skip_check_array=True)
        found = list(map(str, column_names(X) or []))
        if found != self.names and set(found) == set(self.names):
            raise ValueError(
                f"X must have its columns in the same order as in fit: {listing(self.names)}."
            )


class LDA(BaseEstimator):
    """A schema in the form that scikit-learn checks, and under the name that it then reports."""

    def __init__(self, schema: Schema) -> None:
        self.n_features_in_ = len(schema.names)
        if schema.text_names:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
