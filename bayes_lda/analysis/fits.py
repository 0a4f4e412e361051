"""What the analyses read from a fit."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.arrays import Floats, Indices, Labels, RandomState, as_seed
from bayes_lda.data.training import Training
from bayes_lda.data.validation import label_positions
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.predictive import log_odds_against_rest
from bayes_lda.printing import listing
from bayes_lda.rules import Rules


def parts(fit: Any) -> tuple[Rules, Training]:
    if not isinstance(fit, BaseLDA):
        raise TypeError(
            f"Expected a fitted BayesianLDA or PluginLDA; got {type(fit).__name__}. From a "
            "pipeline, pass its last step, with rows transformed by the steps before it."
        )
    fit._check_fitted()
    return fit._rules, fit._training


def labelled_rows(fit: BaseLDA, X: Any, y: Any) -> tuple[Floats, Indices]:
    """The values of X, checked against the fit's columns, and each label's position."""
    parts(fit)
    values = fit._features(X)
    return values, label_positions(y, fit.classes_, len(values))


def training_rows(fit: BaseLDA, X: Any, y: Any) -> tuple[Floats, Indices]:
    """As ``labelled_rows``, but refuse any rows other than those that were fitted."""
    (_, training), (values, codes) = parts(fit), labelled_rows(fit, X, y)
    moments, rows = training.moments, training.scaling.standardise(values)
    same = np.allclose(np.bincount(codes, minlength=len(moments.counts)), moments.counts)
    if same:
        means = pd.DataFrame(rows).groupby(codes).mean().to_numpy()
        same = not (np.abs(means - training.observed_means) > 1e-4).any()
    if not same:
        raise ValueError(
            "X and y must be the rows that were fitted, but their class counts or means differ. "
            "For a fit with sample_weight, repeat each row as often as its weight."
        )
    return values, codes


def generator(fit: Any, random_state: RandomState) -> np.random.Generator:
    """A stream apart from the sampler's, from ``random_state`` or else the fit's own seed."""
    seed = getattr(fit, "seed_", 0) if random_state is None else as_seed(random_state)
    return np.random.default_rng([seed, 1])


def positive_position(classes: Labels, positive: Any) -> int:
    """Which class is scored against the rest: by default the second of two."""
    if positive is None and len(classes) == 2:
        return 1
    if positive not in (labels := classes.tolist()):
        raise ValueError(
            f"positive must name the class to score against the rest, one of {listing(classes)}; "
            f"got {positive!r}."
        )
    return labels.index(positive)


def log_odds(classifier: Any, X: Any, k: int, ranking_only: bool = False) -> Floats:
    """Class ``k``'s log-odds under any classifier, or its margin if it has no probabilities."""
    binary = len(classifier.classes_) == 2
    # Margins rank rows that probabilities, once rounded to 0 or 1, would tie.
    margins_serve = isinstance(classifier, BaseLDA) or ranking_only
    if hasattr(classifier, "predict_proba") and not (
        binary and margins_serve and hasattr(classifier, "decision_function")
    ):
        if isinstance(classifier, BaseLDA):
            return log_odds_against_rest(classifier.decision_function(X), k)
        with np.errstate(divide="ignore"):
            return log_odds_against_rest(np.log(classifier.predict_proba(X)), k)
    margins = np.asarray(classifier.decision_function(X))
    return margins * (1 if k else -1) if binary else margins[:, k]
