"""What both estimators share: fitting from moments, and everything read from the rules."""

import copy
from collections.abc import Callable
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from bayes_lda.arrays import Floats, Labels
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training, prepare, read
from bayes_lda.data.validation import NotEnoughDataError, as_features, column_names
from bayes_lda.decisions import as_proportions, decide
from bayes_lda.estimators.storage import write
from bayes_lda.fisher import fitted_axes, project
from bayes_lda.predictive import class_scores, probabilities
from bayes_lda.printing import listing
from bayes_lda.rules import Rules


class BaseLDA(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """The methods and fitted attributes of both estimators.

    For ``BayesianLDA``, estimates are posterior means.

    Attributes
    ----------
    classes_ : (classes,)
        The sorted labels, in the order of every class axis.
    """

    priors: Any
    n_components: int | None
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

        Until the batches can be fitted (two classes, say), they are held and the estimator stays
        unfitted. ``classes`` is optional, and only restricts the labels accepted.
        """
        resuming = hasattr(self, "_moments")
        if resuming:
            validate_data(self, _two_dimensional(X), **_NAMES_ONLY)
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
                raise
            state["_waiting"] = str(error)
        self._replace_state(state)
        return self

    def predict(self, X: Any, threshold: float | None = None, costs: Any = None) -> Labels:
        """Classify rows: by default as the most probable class.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
            Missing cells are marginalised, here and in every other method.
        threshold : float, optional
            With two classes, predict ``classes_[1]`` where its log-odds exceed this.
        costs : (classes, classes) array, or frame indexed by label, optional
            ``costs[i][j]`` is the cost of predicting class j when the truth is class i. Predicts
            the class of least expected cost.
        """
        chosen = decide(self._scores(X), self.classes_, threshold, costs)
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Floats:
        """Class probabilities (rows, classes), averaged over a posterior's draws (eq. 4)."""
        values = self._features(X)
        return self._rules.evaluate(probabilities, values)

    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay finite and accurate far from the training data."""
        return log_softmax(self._scores(X), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``; with more classes, log probabilities plus a constant."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def transform(self, X: Any) -> Floats:
        """Project rows on Fisher's axes, which have unit variance within classes (eq. 16)."""
        values = self._features(X)
        return project(self._rules, self._training.shares, values)[:, : self._n_features_out]

    def with_priors(self, priors: Any) -> Self:
        """Return a copy with other class proportions. Only the intercepts move; nothing refits."""
        self._check_fitted()
        changed = copy.copy(self)
        changed._replace_state(
            {key: value for key, value in self._state().items() if key != "idata_"}
            | {"_rules": self._rules.with_proportions(as_proportions(priors, self.classes_))}
        )
        changed.priors = priors
        return changed

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one NetCDF file, which ``load`` and ArviZ open.

        An earlier file at ``path`` is replaced only once the new one is whole.
        """
        self._check_fitted()
        groups = self.idata_.to_dict() if hasattr(self, "idata_") else {}
        write(path, type(self).__name__, self.get_params(deep=False), self._state(), groups)

    @property
    def priors_(self) -> Floats:
        """(classes,): the class proportions."""
        self._check_fitted()
        return self._rules.proportions.mean(axis=0)

    @property
    def means_(self) -> Floats:
        """(classes, features): the class means."""
        self._check_fitted()
        return self._training.user_points(self._rules.means.mean(axis=0))

    @property
    def covariance_(self) -> Floats:
        """(features, features): the shared covariance, formed on request."""
        self._check_fitted()
        estimate = self._rules.covariance.estimate
        matrix = estimate.root.T @ estimate.root
        matrix[np.diag_indices_from(matrix)] += estimate.ridge
        return self._training.user_steps(self._training.user_steps(matrix).T)

    @property
    def coef_(self) -> Floats:
        """(classes, features), or (1, features) for two classes. Zero for an ignored column."""
        self._check_fitted()
        return self._rules.scaling.widen(self._rules.in_user_units()[0].mean(axis=0))

    @property
    def intercept_(self) -> Floats:
        """(classes,), or (1,) for two classes."""
        self._check_fitted()
        return self._rules.in_user_units()[1].mean(axis=0)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """(components,): each Fisher axis's share of the variance between classes."""
        self._check_fitted()
        variances = fitted_axes(self._rules, self._training.shares).variances
        return variances[: self._n_features_out] / (variances.sum() or 1)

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
        validate_data(self, X, **_NAMES_ONLY)
        return as_features(X)

    def _scores(self, X: Any) -> Floats:
        values = self._features(X)
        return self._rules.evaluate(class_scores, values)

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


_NAMES_ONLY = {"reset": False, "skip_check_array": True}
_INPUT = ("n_features_in_", "feature_names_in_")
_PRIVATE = {"_rules", "_training", "_moments", "_posterior", "_n_features_out", "_waiting"}


def _two_dimensional(X: Any) -> Any:
    """X with a shape to read. Frames keep their names, and Dask collections stay lazy."""
    return X if hasattr(X, "columns") or len(getattr(X, "shape", ())) == 2 else as_features(X)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {listing(choices)}; got {value!r}.")
