"""What all estimators answer from their ``Fit``: predictions, the projection, and estimates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn import base

from bayes_lda.data.distributed import paired
from bayes_lda.draws.decisions import decide, refuse_own_order
from bayes_lda.draws.fisher import project
from bayes_lda.estimators.coefficients import importances, linear_rule
from bayes_lda.estimators.fitting import FitHolder
from bayes_lda.estimators.simulation import simulate
from bayes_lda.support.arrays import Floats, Labels
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.randomness import RandomState


class BaseLDA(
    base.ClassNamePrefixFeaturesOutMixin,
    base.ClassifierMixin,
    base.TransformerMixin,
    FitHolder,
):
    """The predictions and fitted attributes of every estimator.

    For a posterior, estimates are posterior means.
    """

    def predict(
        self, X: Any, threshold: Any = None, costs: Any = None, positive: Any = None
    ) -> Labels:
        """Classify rows: by default as the most probable class.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
            Missing cells are marginalised, here and in every other method.
        threshold : float, or an operating point's ``threshold``, optional
            Predict the positive class where its log-odds exceed this, and elsewhere the most
            probable of the others.
        costs : (classes, classes) array, or frame indexed by label, optional
            ``costs[i][j]`` is the cost of predicting class j when the truth is class i. Predicts
            the class of least expected cost.
        positive : label, optional
            The class that ``threshold`` is for, as in ``operating_point``; by default the second
            of two.

        Returns
        -------
        (rows,) array of labels

        Examples
        --------
        >>> fit.predict(X[::50])
        array([0, 1, 2])
        """
        if costs is not None and not isinstance(costs, pd.DataFrame):
            refuse_own_order(self.fit_.training, "costs", "a frame indexed by label")
        scores = self._scores(X)
        return self.classes_[decide(scores, self.classes_, threshold, costs, positive)]

    def predict_proba(self, X: Any) -> Floats:
        """Class probabilities, averaged over a posterior's draws (eq. 4).

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        (rows, classes) array

        Examples
        --------
        >>> fit.predict_proba(X[:1]).round(2)
        array([[1., 0., 0.]])
        """
        return self.fit_.among_classes(self.fit_.probabilities(self._values(X)), 0)

    def predict_log_proba(self, X: Any) -> Floats:
        """Log probabilities, which are never clipped, and stay finite far from the training data.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        (rows, classes) array

        Examples
        --------
        >>> bool(fit.predict_log_proba(100 * X[:1]).min() < -1000)
        True
        """
        return log_softmax(self._scores(X), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``; with more classes, log probabilities plus a constant.

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        (rows,) array for two classes, or else (rows, classes)

        Examples
        --------
        >>> fit.decision_function(X).shape
        (150, 3)
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def transform(self, X: Any) -> Floats:
        """Project rows on Fisher's axes, which have unit variance within classes (eq. 16).

        Parameters
        ----------
        X : array or frame of shape (rows, features)

        Returns
        -------
        (rows, components) array

        Examples
        --------
        >>> fit.transform(X).shape
        (150, 2)
        """
        fit = self.fit_
        projected = project(fit.axes, fit.draws.covariance, fit.training, self._values(X))
        return projected[:, : fit.n_components]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that ``predict`` classifies correctly.

        Parameters
        ----------
        X, y, sample_weight
            As for ``fit``.

        Returns
        -------
        float

        Examples
        --------
        >>> fit.score(X, y)
        0.98
        """
        return super().score(*paired(X, y, sample_weight))

    def simulate(
        self, rows: int, prior: bool = False, random_state: RandomState = None
    ) -> tuple[Any, Labels]:
        """Draw one value of the parameters, and then a table of new rows under it.

        Parameters
        ----------
        rows : int
        prior : bool
            Take the parameters from the prior, as it was scaled to the training rows.
        random_state : int, Generator or RandomState, optional
            By default each call gives another table. A generator is advanced.

        Returns
        -------
        X : array or frame of shape (rows, features)
            With the fitted columns. Numbers are continuous, and a category keeps its shares in each
            class.
        y : (rows,) array of labels

        Examples
        --------
        >>> new_X, new_y = fit.simulate(500, random_state=1)
        >>> new_X.shape
        (500, 4)
        """
        return simulate(self.fit_, rows, prior, np.random.default_rng(random_state))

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
        return self.fit_.training.schema.text_names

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
        return self._in_user_units(self.fit_.draws.covariance)

    @property
    def coef_(self) -> Floats:
        """(classes, features), or (1, features) for two classes. Zero for an ignored column."""
        coef = self.fit_.training.units.pad(linear_rule(self.fit_).coef.mean(axis=0))
        return self._among_scores(coef, 0)

    @property
    def feature_importances_(self) -> Floats:
        """(columns,): the sd within classes of each column's term in the log-odds.

        With more than two classes it is the root mean square over their pairs. scikit-learn's
        ``RFE`` and ``SelectFromModel`` read it given ``importance_getter="feature_importances_"``.
        """
        return importances(self.fit_)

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

    def _in_user_units(self, covariance: FactoredCovariance) -> Floats:
        training = self.fit_.training
        return training.user_steps(training.user_steps(covariance.dense()).T)

    def _values(self, X: Any) -> Floats:
        return self.fit_.training.read(X)

    def _scores(self, X: Any) -> Floats:
        return self.fit_.among_classes(self.fit_.class_scores(self._values(X)), -np.inf)

    def _among_scores(self, values: Floats, fill: float) -> Floats:
        if len(values) == 1 and len(self.classes_) > 2:
            values = np.concatenate([np.zeros_like(values), values])
        return self.fit_.among_classes(values, fill, axis=0)


class ClassCovariances(BaseLDA):
    """For estimators with a covariance for each class."""

    @property
    def covariance_(self) -> Floats:
        """(classes, features, features): the classes' covariances, formed on request."""
        matrices = list(map(self._in_user_units, self.fit_.draws.class_covariances))
        return self.fit_.among_classes(np.array(matrices), np.nan, axis=0)
