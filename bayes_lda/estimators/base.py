"""What both estimators read from their rules: predictions, the projection, and estimates."""

from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    clone,
)

from bayes_lda.arrays import Floats, Labels
from bayes_lda.decisions import as_proportions, decide
from bayes_lda.estimators.fitting import MomentEstimator
from bayes_lda.estimators.storage import write
from bayes_lda.fisher import fitted_axes, project
from bayes_lda.predictive import class_scores, probabilities


class BaseLDA(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, MomentEstimator):
    """The methods and fitted attributes of both estimators.

    For ``BayesianLDA``, estimates are posterior means.

    Attributes
    ----------
    classes_ : (classes,)
        The sorted labels, in the order of every class axis.
    """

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
        changed = clone(self)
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

    def _scores(self, X: Any) -> Floats:
        values = self._features(X)
        return self._rules.evaluate(class_scores, values)
