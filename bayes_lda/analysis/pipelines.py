"""See through a pipeline or a search, to the fit at its end and the steps before it."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bayes_lda.data.distributed import paired
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit, and the transformers that the user's rows pass through to reach it."""

    fit: Fit
    steps: list[Any]

    @classmethod
    def of(cls, estimator: Any) -> "Fitted":
        if is_search(estimator) or isinstance(estimator, Pipeline):
            check_is_fitted(estimator)
        *steps, last = fitted_steps(estimator)
        if not isinstance(last, BaseLDA):
            raise TypeError(
                "Expected a fitted bayes_lda estimator, or a pipeline or a refitted search that "
                f"ends in one; got {type(last).__name__}."
            )
        steps = [step for step in steps if hasattr(step, "transform")]
        return cls(_with_names(last.fit_, steps), steps)

    @property
    def saw_labels(self) -> bool:
        """Whether the labels may have shaped the features, which the fit then takes as given."""
        parts = [part for step in self.steps for part in _parts(step)]
        return any(_selects(part) or get_tags(part).target_tags.required for part in parts)

    @property
    def caveat(self) -> str:
        """What to add to the description of an interval."""
        if self.saw_labels:
            return ", blind to the choice of features"
        return ", given the earlier steps" if self.steps else ""

    def transform(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    def read(self, X: Any) -> Floats:
        """The values that the fit sees of the user's rows."""
        return self.fit.training.read(self.transform(X))

    def labelled(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The rows as they reach the fit, and their labels."""
        X, y, _ = paired(X, y)
        return self.transform(X), y


def is_search(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "error_score")


def fitted_steps(estimator: Any) -> list[Any]:
    """Every step in order, however pipelines and searches are nested."""
    if hasattr(estimator, "best_estimator_"):
        return fitted_steps(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        return [own for _, step in estimator.steps for own in fitted_steps(step)]
    return [estimator]


def ends_in_ours(estimator: Any) -> bool:
    return isinstance(fitted_steps(estimator)[-1], BaseLDA)


def selects_features(estimator: Any) -> bool:
    return any(map(_selects, _parts(estimator)))


def _selects(step: Any) -> bool:
    return isinstance(step, SelectorMixin) and not isinstance(step, VarianceThreshold)


def _parts(estimator: Any) -> list[Any]:
    """It, and every estimator inside it."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [part for part in (estimator, *nested) if isinstance(part, BaseEstimator)]


def _with_names(fit: Fit, steps: list[Any]) -> Fit:
    """The fit with the names that the steps give their output, if it was handed a bare array."""
    schema = fit.training.schema
    if not steps or schema.naming != "none":
        return fit
    widths = [getattr(step, "n_features_in_", None) for step in steps] + [len(schema.columns)]
    names = [f"x{j}" for j in range(widths[0] or 0)]
    for step, width in zip(steps, widths[1:], strict=True):
        names = list(getattr(step, "feature_names_in_", names))
        try:
            names = list(step.get_feature_names_out(names or None))
        except AttributeError:  # it, or one of its own parts, gives no names
            if not (isinstance(step, FunctionTransformer) and width == len(names)):
                names = [f"{type(step).__name__.lower()}{j}" for j in range(width or 0)]
    columns = list(map(str, names))
    table = replace(fit.training.table, schema=replace(schema, columns=columns))
    return replace(fit, training=replace(fit.training, table=table))
