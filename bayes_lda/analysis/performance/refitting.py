"""Fit any classifier to one fold's training rows, and score the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bayes_lda.analysis.performance.sources import classify
from bayes_lda.analysis.pipelines import fitted_steps, is_search
from bayes_lda.data.containers import take_rows
from bayes_lda.support.arrays import Floats, Indices


class FoldScores(NamedTuple):
    """As ``classify`` gives them; then the probes' scores, and the fit's ``priors_`` if any."""

    scores: Floats
    scale: str
    choices: Any
    of_probes: Floats
    proportions: Floats | None


@dataclass(frozen=True, eq=False)
class Refitting:
    """A classifier, all its rows, and the ``probes``: a few rows that every fold's fit scores."""

    estimator: Any
    X: Any
    y: Any
    weights: Floats | None
    groups: Indices | None
    probes: Indices

    def scores(self, train: Indices, test: Indices) -> FoldScores:
        params: dict[str, Any] = {}
        if self.weights is not None:
            params |= dict.fromkeys(_weight_routes(self.estimator), self.weights[train])
        if self.groups is not None:
            params |= dict.fromkeys(_group_routes(self.estimator), self.groups[train])
        with config_context(enable_metadata_routing=False):
            rows = take_rows(self.X, train), take_rows(self.y, train)
            fitted = clone(self.estimator).fit(*rows, **params)
            scored = take_rows(self.X, np.concatenate([test, self.probes]))
            scores, scale, choices = classify(fitted, scored, "choices")
        assert choices is not None
        proportions = getattr(fitted_steps(fitted)[-1], "priors_", None)
        n = len(test)
        return FoldScores(scores[:n], scale, choices[:n], scores[n:], proportions)


def takes_groups(splitter: Any) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _weight_routes(estimator: Any, required: bool = True) -> list[str]:
    """The names under which ``fit`` passes weights on to each step that takes them."""
    if is_search(estimator):
        return _weight_routes(estimator.estimator, required)
    if isinstance(estimator, Pipeline):
        return _routes(
            estimator, lambda step: _weight_routes(step, required and step is estimator[-1])
        )
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    if required:
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight. To weigh only the scores, give "
            "sample_weight to the analysis."
        )
    return []


def _group_routes(estimator: Any) -> list[str]:
    """The same for groups, which go to each step that has folds by group of its own."""
    if isinstance(estimator, Pipeline):
        return _routes(estimator, _group_routes)
    splitter = getattr(estimator, "cv", None)
    return ["groups"] if hasattr(splitter, "split") and takes_groups(splitter) else []


def _routes(pipeline: Pipeline, of_step: Callable[[Any], list[str]]) -> list[str]:
    return [f"{name}__{route}" for name, step in pipeline.steps for route in of_step(step)]
