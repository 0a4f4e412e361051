"""A scikit-learn selector that picks a small panel of columns from one posterior."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import base
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from bayes_lda.data.containers import as_matrix, check_aligned
from bayes_lda.data.distributed import paired
from bayes_lda.data.groups import as_groups
from bayes_lda.data.sample import RowSample
from bayes_lda.data.validation import check_count
from bayes_lda.data.weights import as_weights
from bayes_lda.estimators.bayesian import BayesianLDA
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.held_out import folds, group_folds
from bayes_lda.inference.panel import Panel, held_out_areas
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import InverseWishartPrior
from bayes_lda.support.arrays import Indices, Mask
from bayes_lda.support.randomness import RandomState, as_seed

MAX_PANEL = 100

_STRENGTH = 20


class PanelSelector(SelectorMixin, base.BaseEstimator):
    """Add, one at a time, the column that most raises the AUC of a linear rule (eq. 31).

    All the columns are fitted once, and no subset is refitted. A category is chosen whole, and
    missing cells are used. Put it in a pipeline, and judge that with ``cross_predict``.

    Parameters
    ----------
    n_features : int
        How many columns to keep, at most 100. All that inform are kept if there are fewer.
    estimator : BayesianLDA with normal tails, optional
        The posterior to search. By default it has ``InverseWishartPrior(20)``, which is quick at
        any width. A strength chosen for all the columns would hide a few columns' correlations.
    random_state : int, Generator, RandomState or None
        In place of the estimator's own.

    Attributes
    ----------
    path_ : DataFrame
        For each size of panel: the ``feature`` added, its ``frequency``, and the ``auc`` to expect
        on new rows. That comes from repeating the search in five folds, and is NaN if too few
        rows or groups leave no folds to compare.
    frequencies_ : Series
        For each column, the share of the posterior's draws whose own panel has it.
    support_ : (columns,)
        Whether each was chosen.

    Examples
    --------
    >>> selector = bl.PanelSelector(n_features=2).fit(X, y)
    >>> selector.transform(X).shape
    (150, 2)
    >>> list(selector.path_)
    ['feature', 'auc', 'frequency']
    """

    def __init__(
        self,
        n_features: int = 5,
        estimator: BayesianLDA | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the panel. A fit that fails leaves the selector as it was.

        Parameters
        ----------
        X, y, sample_weight
            As for ``BayesianLDA``.
        groups : array of shape (rows,), optional
            The subject, batch or site of each row. The folds behind ``path_`` keep them whole.

        Returns
        -------
        self

        Examples
        --------
        >>> bl.PanelSelector(1).fit(X, y).get_feature_names_out().tolist()
        ['petal width (cm)']
        """
        check_count("n_features", self.n_features, 1, MAX_PANEL)
        seed = as_seed(self.random_state)
        fit = self._posterior().set_params(random_state=seed).fit(X, y, sample_weight).fit_
        assert isinstance(fit.method, Sampling)
        schema = fit.training.schema
        panel = Panel(fit.training, fit.draws, self.n_features)
        chosen = panel.order
        frequencies = panel.frequencies(np.random.default_rng([seed, 5]))
        if groups is None:
            splits = folds(fit.training, seed)
        else:
            splits = group_folds(*_grouped_rows(fit, X, y, sample_weight, groups), seed)
        areas = held_out_areas(fit.training, fit.method, len(chosen), splits)

        names = pd.Index(schema.columns, name="feature")
        path = {"feature": names[chosen], "auc": areas, "frequency": frequencies[chosen]}
        self.path_ = pd.DataFrame(path, pd.RangeIndex(1, len(chosen) + 1, name="size"))
        self.frequencies_ = pd.Series(frequencies, names, name="frequency")
        self.support_ = np.isin(np.arange(len(names)), chosen)
        self._schema = schema
        return self

    def transform(self, X: Any) -> Any:
        """Keep the chosen columns, in their own order.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        A frame if it was fitted to one, so that names and categories reach the next step.

        Examples
        --------
        >>> list(bl.PanelSelector(1).fit(X, y).transform(X))
        ['petal width (cm)']
        """
        chosen = self.get_support(indices=True)
        X = as_matrix(X)
        self._schema.check(X)
        kept = getattr(X, "iloc", X)[:, chosen]
        is_unnamed = self._schema.naming == "none" and isinstance(kept, pd.DataFrame)
        return kept.to_numpy() if is_unnamed else kept

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self._schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if they were text."""
        return self._schema.text_names

    def _posterior(self) -> BayesianLDA:
        if self.estimator is None:
            return BayesianLDA(parameter_prior=InverseWishartPrior(_STRENGTH), draws=250)
        if not isinstance(self.estimator, BayesianLDA) or self.estimator.tails != "normal":
            raise ValueError(
                f"estimator must be a BayesianLDA with normal tails; got {self.estimator!r}."
            )
        return base.clone(self.estimator)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _grouped_rows(
    fit: Fit, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[RowSample, Indices]:
    X, y, sample_weight = paired(X, y, sample_weight)
    check_aligned(X=X, y=y, groups=groups)
    values, codes = fit.labelled_rows(X, y)
    weights = as_weights(sample_weight, len(values))
    numbered = as_groups(groups, len(values))
    assert numbered is not None
    rows = RowSample.every(values, codes, weights)
    worth = fit.training.table.weights.factor(len(fit.training.classes))
    return rows.reweighted(worth), numbered if weights is None else numbered[weights > 0]
