"""How an estimator goes from rows to a fitted state, all at once or not at all."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from bayes_lda.arrays import Floats, Labels
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training, prepare, read
from bayes_lda.data.validation import (
    DataWarning,
    NotEnoughDataError,
    as_features,
    column_names,
    display_names,
)
from bayes_lda.decisions import as_proportions
from bayes_lda.printing import listing
from bayes_lda.rules import Rules


class MomentEstimator(BaseEstimator):
    """Fits from class moments. Subclasses turn those into rules."""

    priors: Any
    n_components: int | None
    classes_: Labels
    _n_features_out: int
    _rules: Rules
    _training: Training
    _moments: Moments | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit afresh. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
            NumPy, pandas, polars or Dask. NaN marks a cell as missing at random.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            Counts: a weight of 3 is three copies of the row.
        """
        moments, names = self._read(X, y, sample_weight)
        self._replace_state(self._input_state(X, moments) | self._fitted_state(moments, names))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows and refit. The result is that of one ``fit`` on all the batches.

        While the batches cannot be fitted (with one class, say), they are held, and any earlier
        fit stands. ``classes`` is optional, and only restricts the labels accepted.
        """
        resuming = hasattr(self, "_moments")
        if resuming:
            self._check_columns(_two_dimensional(X))
        moments, names = self._read(X, y, sample_weight)
        if classes is not None and (unknown := set(moments.classes) - set(classes)):
            raise ValueError(f"y has labels {listing(unknown)} that are not in classes.")
        state = self._input_state(X, moments)
        if resuming:
            if self._moments is None:
                raise ValueError(
                    "partial_fit cannot continue a fit made by from_idata, or one with missing "
                    "cells that was loaded from a file. Fit again on all the rows."
                )
            moments = self._moments.merge(moments)
            state = {key: vars(self)[key] for key in _INPUT if key in vars(self)}
            state["_moments"], names = moments, list(state.get("feature_names_in_", names))
        try:
            state |= self._fitted_state(moments, names)
        except NotEnoughDataError as error:
            if self.__sklearn_is_fitted__():
                message = f"These rows are held, and the earlier fit stands for now. {error}"
                warnings.warn(message, DataWarning, stacklevel=2)
            state = self._state() | state | {"_waiting": str(error)}
        self._replace_state(state)
        return self

    def _check_settings(self, n_features: int) -> None:
        """Refuse bad parameters, and sizes past a limit, before any work."""
        raise NotImplementedError

    def _estimate(self, training: Training, observed: Moments) -> dict[str, Any]:
        """Return ``_rules`` and the estimator's own fitted attributes."""
        raise NotImplementedError

    def _refit(self, training: Training, observed: Moments, index: int) -> Rules:
        """The rules for the ``index``-th of many variations on the fitted data."""
        return self._estimate(training, observed)["_rules"]

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Moments, list[str]]:
        X = _two_dimensional(X)
        self._check_settings(len(X.columns) if hasattr(X, "columns") else X.shape[1])
        return read(X, y, sample_weight, from_rows=getattr(self, "solver", None) == "svd")

    @staticmethod
    def _input_state(X: Any, moments: Moments) -> dict[str, Any]:
        state = {"_moments": moments, "n_features_in_": moments.n_features}
        if (names := column_names(X)) and any(text := [isinstance(name, str) for name in names]):
            if not all(text):
                raise ValueError("X mixes text and other column names. Use X.rename(columns=str).")
            state["feature_names_in_"] = np.array(names, dtype=object)
        return state

    def _fitted_state(
        self,
        moments: Moments,
        names: list[str],
        estimate: Callable[[Training, Moments], dict[str, Any]] | None = None,
    ) -> dict[str, Any]:
        training, observed = prepare(moments, names)
        proportions = None if self.priors is None else as_proportions(self.priors, moments.classes)
        most = min(len(moments.classes) - 1, len(names))
        components = most if self.n_components is None else self.n_components
        if not (isinstance(components, Integral) and 1 <= components <= most):
            error = NotEnoughDataError if components in range(1, len(names) + 1) else ValueError
            raise error(
                f"n_components must be a whole number from 1 to {most}, the lesser of features and "
                f"classes - 1; got {components!r}."
            )
        state = (estimate or self._estimate)(training, observed)
        if proportions is not None:
            state["_rules"] = state["_rules"].with_proportions(proportions)
        width = min(int(components), len(training.scaling.kept))
        return state | {
            "classes_": moments.classes,
            "_training": training,
            "_n_features_out": width,
        }

    def _state(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key in _PRIVATE or key.endswith("_")
        }

    def _replace_state(self, state: dict[str, Any]) -> None:
        stale = self._state()
        self.__dict__ = {
            key: value for key, value in vars(self).items() if key not in stale
        } | state

    def _features(self, X: Any) -> Floats:
        """Check X against the training columns, and return its values."""
        self._check_fitted()
        X = _two_dimensional(X)
        self._check_columns(X)
        return self._training.relations.recover(as_features(X))

    def _check_columns(self, X: Any) -> None:
        validate_data(self, X, reset=False, skip_check_array=True)
        # scikit-learn checks only names that are text.
        if hasattr(self, "_training") and not hasattr(self, "feature_names_in_"):
            found, names = display_names(column_names(X), 0), self._training.scaling.names
            if found != names and set(found) == set(names):
                raise ValueError(
                    f"X must have its columns in the same order as in fit: {listing(names)}."
                )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            reason = getattr(self, "_waiting", "Call fit first.")
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. {reason}")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_rules")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


_INPUT = ("n_features_in_", "feature_names_in_")
_PRIVATE = {"_rules", "_training", "_moments", "_posterior", "_n_features_out", "_waiting"}


def _two_dimensional(X: Any) -> Any:
    """X with a shape to read. Frames keep their names, and Dask collections stay lazy."""
    return X if hasattr(X, "columns") or len(getattr(X, "shape", ())) == 2 else as_features(X)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {listing(choices)}; got {value!r}.")
