"""The scikit-learn interface that the estimators share. It holds a ``Fit``, and little else."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn import base
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from bayes_lda.data.containers import as_matrix, check_aligned
from bayes_lda.data.labels import encode_labels
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training, read_table
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.draws.decisions import as_proportions, decide, refuse_own_order
from bayes_lda.draws.fisher import project
from bayes_lda.draws.linear import LinearDraws, LinearScorer
from bayes_lda.estimators.file.contents import save
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.support.arrays import Floats, Labels
from bayes_lda.support.kinds import KINDS, Named
from bayes_lda.support.printing import listing


class BaseLDA(
    Named,
    base.ClassNamePrefixFeaturesOutMixin,
    base.ClassifierMixin,
    base.TransformerMixin,
    base.BaseEstimator,
):
    """The methods and fitted attributes of both estimators.

    For ``BayesianLDA``, estimates are posterior means.
    """

    priors: Any
    n_components: int | None
    _fit: Fit | None = None
    _held: tuple[Table, str] | None = None
    """Batches that cannot be fitted yet, and the reason."""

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
        method = self._method()
        return self.hold(self._fitted(_read(method, X, y, sample_weight), method))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows and refit. The result is that of one ``fit`` on all the batches.

        While the batches cannot be fitted (with one class, say), they are held, and any earlier
        fit stands. ``classes`` is optional, and only restricts the labels accepted.
        """
        method, earlier = self._method(), self._earlier_batches()
        if earlier is not None:
            earlier.schema.check(as_matrix(X))
        table = _read(method, X, y, sample_weight)
        expected = None if earlier is None else earlier.expected
        if classes is not None:
            expected = encode_labels(classes, len(classes))[0]
            if unknown := set(table.classes) - set(expected):
                raise ValueError(f"y has labels {listing(unknown)} that are not in classes.")
        table = table if earlier is None else earlier.merge(table)
        if expected is not None:
            table = replace(table, expected=expected)
        try:
            return self.hold(self._fitted(table, method))
        except NotEnoughDataError as error:
            if self._fit is not None:
                message = f"These rows are held, and the earlier fit stands for now. {error}"
                warnings.warn(message, DataWarning, stacklevel=2)
            return self.hold(self._fit, (table, str(error)))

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
        if costs is not None and not isinstance(costs, pd.DataFrame):
            refuse_own_order(self.fit_.training, "costs", "a frame indexed by label")
        scores = self._scores(X)
        return self.classes_[decide(scores, self.classes_, threshold, costs)]

    def predict_proba(self, X: Any) -> Floats:
        """Class probabilities (rows, classes), averaged over a posterior's draws (eq. 4)."""
        return self.fit_.among_classes(self.fit_.probabilities(self._values(X)), 0)

    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay finite and accurate far from the training data."""
        return log_softmax(self._scores(X), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``; with more classes, log probabilities plus a constant."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def transform(self, X: Any) -> Floats:
        """Project rows on Fisher's axes, which have unit variance within classes (eq. 16)."""
        fit = self.fit_
        projected = project(fit.axes, fit.draws.covariance, fit.training, self._values(X))
        return projected[:, : fit.n_components]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that ``predict`` classifies correctly."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def with_priors(self, priors: Any) -> Self:
        """Return a copy with other class proportions. Only the intercepts move; nothing refits."""
        fit = self.fit_.with_proportions(as_proportions(priors, self.fit_.training))
        return base.clone(self).set_params(priors=priors).hold(fit, self._held)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one NetCDF file, which ``load`` and ArviZ open.

        An earlier file at ``path`` is replaced only once the new one is whole.
        """
        fit = replace(self.fit_, table=self._held[0]) if self._held else self.fit_
        # A subclass is saved as the estimator that it extends, with that one's parameters.
        names = KINDS[self.kind]().get_params(deep=False)
        save(path, self.kind, {name: getattr(self, name) for name in names}, fit)

    def hold(self, fit: Fit | None, held: tuple[Table, str] | None = None) -> Self:
        """Take ``fit`` as the fitted state. Nothing else changes that state."""
        self._fit, self._held = fit, held
        return self

    @property
    def fit_(self) -> Fit:
        """The record that the analyses read. Its fields are not part of the API."""
        if self._fit is None:
            reason = self._held[1] if self._held else "Call fit first."
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. {reason}")
        return self._fit

    @property
    def classes_(self) -> Labels:
        """(classes,): the sorted labels, in the order of every class axis."""
        return self.fit_.classes

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self.fit_.training.schema.columns)

    @property
    def feature_names_in_(self) -> Labels:
        """The columns' names, if they were text."""
        schema = self.fit_.training.schema
        if schema.naming != "text":
            raise AttributeError("The columns had no names that are text.")
        return np.array(schema.columns, dtype=object)

    @property
    def features_(self) -> list[str]:
        """The names along every feature axis: the columns, with categories as their dummies."""
        return list(self.fit_.training.schema.names)

    @property
    def priors_(self) -> Floats:
        """(classes,): the class proportions."""
        return self.fit_.among_classes(self.fit_.draws.pi.mean(axis=0), 0)

    @property
    def means_(self) -> Floats:
        """(classes, features): the class means."""
        means = self.fit_.training.user_points(self.fit_.draws.mean_means)
        return self.fit_.among_classes(means, np.nan, axis=0)

    @property
    def covariance_(self) -> Floats:
        """(features, features): the shared covariance, formed on request."""
        estimate, training = self.fit_.draws.covariance, self.fit_.training
        matrix = estimate.root.T @ estimate.root
        matrix[np.diag_indices_from(matrix)] += estimate.ridge
        return training.user_steps(training.user_steps(matrix).T)

    @property
    def coef_(self) -> Floats:
        """(classes, features), or (1, features) for two classes. Zero for an ignored column."""
        coef = self.fit_.training.units.pad(linear_rule(self.fit_).coef.mean(axis=0))
        return self._among_scores(coef, 0)

    @property
    def intercept_(self) -> Floats:
        """(classes,), or (1,) for two classes."""
        return self._among_scores(linear_rule(self.fit_).intercept.mean(axis=0), -np.inf)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """(components,): each Fisher axis's share of the variance between classes."""
        variances = self.fit_.axes.variances
        return variances[: self.fit_.n_components] / (variances.sum() or 1)

    @property
    def _n_features_out(self) -> int:
        return self.fit_.n_components

    def __dir__(self) -> list[str]:
        # A notebook shows an estimator by reading every attribute, and these are formed on request.
        costly = {"covariance_", "idata_"} if self._fit and len(self.features_) > 100 else set()
        return [name for name in object.__dir__(self) if name not in costly and hasattr(self, name)]

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _method(self) -> Method:
        """The settings, checked and frozen."""
        raise NotImplementedError

    def _values(self, X: Any) -> Floats:
        return self.fit_.training.read(X)

    def _scores(self, X: Any) -> Floats:
        return self.fit_.among_classes(self.fit_.class_scores(self._values(X)), -np.inf)

    def _among_scores(self, values: Floats, fill: float) -> Floats:
        if len(values) == 1 and len(self.classes_) > 2:
            values = np.concatenate([np.zeros_like(values), values])
        return self.fit_.among_classes(values, fill, axis=0)

    def _earlier_batches(self) -> Table | None:
        if self._held or self._fit is None:
            return self._held and self._held[0]
        if self._fit.table is None:
            raise ValueError(
                "partial_fit cannot continue a fit made by from_idata, or one with missing "
                "cells that was loaded from a file. Fit again on all the rows."
            )
        return self._fit.table

    def _fitted(
        self, table: Table, method: Method, run: Callable[[Training], Estimate] | None = None
    ) -> Fit:
        training = method.prepare(table)
        proportions = None if self.priors is None else as_proportions(self.priors, training)
        components = min(_components(self.n_components, training), len(training.names))
        estimate = (run or method.estimate)(training)
        if estimate.diagnostics and (problems := estimate.diagnostics.problems):
            warnings.warn(" ".join(problems), ConvergenceWarning, stacklevel=3)
        classes = (
            table.classes if table.expected is None else np.union1d(table.classes, table.expected)
        )
        fit = Fit(table, training, method, estimate, components, classes)
        return fit if proportions is None else fit.with_proportions(proportions)


def linear_rule(fit: Fit) -> LinearScorer:
    """The coefficients and intercepts of each draw, which only a shared covariance has."""
    assert isinstance(fit.draws, LinearDraws)
    return fit.draws.rule


def _read(method: Method, X: Any, y: Any, sample_weight: Any) -> Table:
    matrix = as_matrix(X)
    method.check_size(2, len(matrix.columns) if hasattr(matrix, "columns") else matrix.shape[1])
    # A frame made here from another container has no index of the user's to check.
    return read_table(
        X if isinstance(matrix, pd.DataFrame) else matrix, y, sample_weight, method.needs
    )


def _components(asked: Any, training: Training) -> int:
    n_features = training.units.n_columns
    most = min(len(training.classes) - 1, n_features)
    if asked is None:
        return most
    if not (isinstance(asked, Integral) and 1 <= int(asked) <= most):
        error = NotEnoughDataError if asked in range(1, n_features + 1) else ValueError
        raise error(
            f"n_components must be a whole number from 1 to {most}, the lesser of features and "
            f"classes - 1; got {asked!r}."
        )
    return int(asked)
