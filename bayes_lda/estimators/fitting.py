"""How an estimator comes to hold a ``Fit``: all at once, or not at all."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn import base
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from bayes_lda.data.containers import as_matrix
from bayes_lda.data.labels import encode_labels
from bayes_lda.data.strays import refuse_stray_batch
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training, read_table
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.draws.decisions import as_proportions
from bayes_lda.estimators.file.contents import save
from bayes_lda.estimators.file.settings import parameters_of
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.support.kinds import Named
from bayes_lda.support.printing import listing


class FitHolder(Named, base.BaseEstimator):
    """Fitting and saving, as every estimator does them."""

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
            NumPy, pandas, polars, Arrow, xarray, SciPy sparse or Dask. NaN marks a cell as missing
            at random. A frame's text and categorical columns become dummies.
        y : array of shape (rows,)
            Text, whole numbers or booleans.
        sample_weight : array of shape (rows,), optional
            Whole numbers count rows. If any is a fraction, all are sampling weights, whose scale
            does not matter.

        Returns
        -------
        self

        Examples
        --------
        >>> bl.PluginLDA().fit(X, y).classes_
        array([0, 1, 2])
        """
        method = self._method()
        return self.hold(self._fitted(_read(method, X, y, sample_weight), method))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows and refit. The result is that of one ``fit`` on all the batches.

        While the batches cannot be fitted (with one class, say), they are held, and any earlier
        fit stands.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.
        classes : sequence, optional
            The labels to expect. Others in this batch are refused, and one with no rows yet has
            probability 0.

        Returns
        -------
        self

        Examples
        --------
        >>> batched = bl.PluginLDA().partial_fit(X[:100], y[:100], classes=[0, 1, 2])
        >>> batched.partial_fit(X[100:], y[100:]).score(X, y)
        0.98
        """
        method = self._method()
        earlier = self._earlier_batches()
        if earlier is not None:
            earlier.schema.check(as_matrix(X))
        table = _read(method, X, y, sample_weight)
        expected = None if earlier is None else earlier.expected
        if classes is not None:
            expected = encode_labels(
                [*classes] if isinstance(classes, set) else classes, len(classes)
            )[0]
            if unknown := set(table.classes) - set(expected):
                raise ValueError(f"y has labels {listing(unknown)} that are not in classes.")
        if earlier is not None:
            refuse_stray_batch(table, earlier)
            table = earlier.merge(table)
        if expected is not None:
            table = replace(table, expected=expected)
        try:
            return self.hold(self._fitted(table, method))
        except NotEnoughDataError as error:
            if self._fit is not None:
                message = f"These rows are held, and the earlier fit stands for now. {error}"
                warnings.warn(message, DataWarning, stacklevel=2)
            return self.hold(self._fit, (table, str(error)))

    def with_priors(self, priors: Any) -> Self:
        """Return a copy with other class proportions. Nothing is refitted.

        Parameters
        ----------
        priors : sequence, or mapping by label

        Returns
        -------
        An estimator of the same type

        Examples
        --------
        >>> fit.with_priors({0: 0.1, 1: 0.1, 2: 0.8}).priors_.round(2)
        array([0.1, 0.1, 0.8])
        """
        fit = self.fit_.with_proportions(as_proportions(priors, self.fit_.training))
        changed = base.clone(self)
        changed.priors = priors
        return changed.hold(fit, self._held)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one NetCDF file, which ``load`` and ArviZ open.

        An earlier file at ``path`` is replaced only once the new one is whole.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> fit.save("iris.nc")
        """
        fit = replace(self.fit_, table=self._held[0]) if self._held else self.fit_
        save(path, self.kind, parameters_of(self), fit)

    def hold(self, fit: Fit | None, held: tuple[Table, str] | None = None) -> Self:
        """Take ``fit`` as the fitted state, which nothing else changes. Not part of the API."""
        self._fit, self._held = fit, held
        return self

    @property
    def fit_(self) -> Fit:
        """The record that the analyses read. Its fields are not part of the API."""
        if self._fit is None:
            reason = self._held[1] if self._held else "Call fit first."
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. {reason}")
        return self._fit

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _method(self) -> Method:
        """The settings, checked and frozen."""
        raise NotImplementedError

    def _earlier_batches(self) -> Table | None:
        if self._held or self._fit is None:
            return self._held and self._held[0]
        if self._fit.table is None:
            raise ValueError(
                "partial_fit cannot continue a fit made by from_idata, or a loaded one that needs "
                "its rows: a BayesianQDA, a stack, or a fit with missing cells or Student tails. "
                "Fit again on all the rows."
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
        if estimate.draws.is_posterior:
            estimate = replace(estimate, chosen=estimate.chosen | {"condensed": True})
        fit = Fit(table, training, method, estimate, components)
        fit = fit if proportions is None else fit.with_proportions(proportions)
        return fit.widened()


def _read(method: Method, X: Any, y: Any, sample_weight: Any) -> Table:
    shape = np.shape(X) if hasattr(X, "shape") and not hasattr(X, "columns") else ()
    if hasattr(X, "columns") or len(shape) == 2:
        method.check_size(2, shape[1] if shape else len(X.columns))
    return read_table(X, y, sample_weight, method.needs)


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
