"""``Scores`` from plain numbers, or from any fitted classifier on test rows."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.utils.validation import check_is_fitted

from bayes_lda.analysis.performance.scores import Scores
from bayes_lda.analysis.pipelines import ends_in_ours
from bayes_lda.data.containers import check_aligned, is_positional, row_labels
from bayes_lda.data.distributed import paired
from bayes_lda.data.groups import as_groups
from bayes_lda.data.labels import encode_labels, label_positions
from bayes_lda.data.weights import as_weights
from bayes_lda.draws.decisions import positive_position
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing

type Need = Literal["ranking", "thresholds", "choices"]
"""What is asked of a classifier's scores. Each costs more than the one before."""


def from_scores(
    y: Any, scores: Any, *, positive: Any = None, sample_weight: Any = None, groups: Any = None
) -> Scores:
    """Pair labels with scores from anywhere: a marker, a risk score, or another program's output.

    Thresholds stay on the scores' own scale. Scores from 0 to 1 also serve as probabilities, if
    several columns of them sum to 1.

    Parameters
    ----------
    y : array of shape (rows,)
    scores : array or frame of shape (rows,) or (rows, classes)
        One score for two classes, or each class's own against the rest. A frame's columns go by
        label, and an array's in the labels' sorted order.
    positive : label, optional
        The class for which one score is higher; by default the second of two.
    sample_weight : array of shape (rows,), optional
        Whole numbers count rows, and any others are sampling weights.
    groups : array of shape (rows,), optional
        The subject, batch or site of each row. Intervals allow for a group's rows being alike.

    Returns
    -------
    Scores

    Examples
    --------
    >>> marker = bl.from_scores(y == 2, X["petal width (cm)"])
    >>> round(bl.roc_band(marker).auc.estimate, 2)
    0.99
    """
    scores, y, _ = paired(scores, y)
    scores = scores.to_pandas() if hasattr(scores, "to_pandas") else scores
    values = _as_numbers(scores)
    classes, codes = encode_labels(y, len(values))
    index = row_labels(scores, len(values), y)
    is_share = bool(((values >= 0) & (values <= 1)).all())
    if values.shape[1] == 1:
        if len(classes) != 2:
            raise ValueError(
                f"One score for a row needs two classes, and y has {listing(classes)}. For one "
                "class against the rest, pass y == that label."
            )
        k = positive_position(classes, positive)
        positive, own = classes.tolist()[k], values[:, 0]
        values = np.column_stack([own, is_share - own][:: -1 if k else 1])
        cut = 0.5 if is_share else 0.0
        has_cut = is_share or own.min() < 0 < own.max()
        choices = np.where(own > cut, k, 1 - k) if has_cut else None
    else:
        if positive is not None:
            raise ValueError(
                "Each class has its own scores here, so name positive in the analysis."
            )
        values = _in_class_order(values, scores, classes)
        is_share &= np.allclose(values.sum(axis=1), 1, atol=0.005 * len(classes))
        choices = values.argmax(axis=1)
    with np.errstate(divide="ignore"):
        log_proba = np.log(values) if is_share else None
    scored = Scores(
        classes=classes,
        codes=codes.astype(np.intp),
        index=index,
        scores=values,
        scale="score",
        log_proba=log_proba,
        choices=choices,
        weights=np.ones(len(values)),
        positive=positive,
    )
    return sampled_as(scored, sample_weight, groups)


def _as_numbers(scores: Any) -> Floats:
    if np.ndim(scores) not in (1, 2) or not np.size(scores):
        raise ValueError(
            f"scores must have shape (rows,) or (rows, classes); got {np.shape(scores)}."
        )
    try:
        values = pd.DataFrame(scores).to_numpy(dtype=float, na_value=np.nan, copy=True)
    except (TypeError, ValueError):
        raise ValueError("scores must be numbers. The labels come first: y, scores.") from None
    _refuse_missing(values)
    return values


def _in_class_order(values: Floats, given: Any, classes: Labels) -> Floats:
    labels = classes.tolist()
    columns = list(getattr(given, "columns", labels))
    if values.shape[1] != len(labels) or set(columns) != set(labels):
        found = listing(columns) if hasattr(given, "columns") else values.shape[1]
        raise ValueError(
            f"scores must have one column for each label in y, {listing(classes)}; got {found}."
        )
    return values[:, [columns.index(label) for label in labels]]


def as_scores(fit: Any, X: Any, y: Any, sample_weight: Any, groups: Any, need: Need) -> Scores:
    """What an analysis was given: ``Scores``, or a fitted classifier with test rows."""
    if isinstance(fit, Scores):
        if X is not None or y is not None:
            raise ValueError("These scores have their own rows: pass no X or y with them.")
        return sampled_as(fit, sample_weight, groups)
    if not hasattr(fit, "fit"):
        raise TypeError(
            f"Expected a fitted classifier or Scores; got {type(fit).__name__}. For labels and "
            "plain scores, pass from_scores(y, scores)."
        )
    check_is_fitted(fit)
    if X is None:
        raise ValueError(
            "Pass the test rows X and y, or in place of the fit cross_predict(estimator, X, y)."
        )
    X, y, sample_weight = paired(X, y, sample_weight)
    classes = np.asarray(fit.classes_)
    scores, scale, choices = classify(fit, X, need)
    scored = Scores(
        classes=classes,
        codes=label_positions(y, classes, len(scores)),
        index=row_labels(X, len(scores), y),
        scores=scores,
        scale=scale,
        log_proba=log_softmax(scores, axis=1)
        if scale == "log-odds" and need != "ranking"
        else None,
        choices=choices,
        weights=np.ones(len(scores)),
    )
    return sampled_as(scored, sample_weight, groups)


def classify(classifier: Any, X: Any, need: Need) -> tuple[Floats, str, Indices | None]:
    """Any classifier's scores (rows, classes), their scale, and if needed its predictions."""
    classes = np.asarray(classifier.classes_)
    is_ours = ends_in_ours(classifier)
    has_margins = hasattr(classifier, "decision_function")
    # Margins rank rows that probabilities, once rounded to 0 or 1, would tie.
    margins_serve = is_ours or (has_margins and need == "ranking" and len(classes) == 2)
    if hasattr(classifier, "predict_proba") and not margins_serve:
        with np.errstate(divide="ignore"):
            scores, scale = np.log(np.asarray(classifier.predict_proba(X), float)), "log-odds"
    elif has_margins:
        scores = np.asarray(classifier.decision_function(X), float)
        scale = "log-odds" if is_ours else "margin"
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores) if is_ours else -scores, scores])
    else:
        votes = 1.0 * (np.asarray(classifier.predict(X))[:, None] == classes)
        scores, scale = 2 * votes - 1, "margin"
    _refuse_missing(scores)
    if need != "choices":
        return scores, scale, None
    if is_ours:
        return scores, scale, scores.argmax(axis=1)
    return scores, scale, label_positions(classifier.predict(X), classes, len(scores))


def sampled_as(scored: Scores, sample_weight: Any, groups: Any) -> Scores:
    """The scores with these weights and groups, where they are given."""
    n_rows = len(scored.codes)
    if not is_positional(scored.index):
        check_aligned(y=pd.Series(0, scored.index), sample_weight=sample_weight, groups=groups)
    if (weights := as_weights(sample_weight, n_rows)) is not None:
        if not weights.any():
            raise ValueError("Every sample_weight is zero, so there are no rows to score.")
        scored = replace(scored, weights=weights)
    if (numbered := as_groups(groups, n_rows)) is None:
        return scored
    if scored.folds is not None:
        refuse_split_groups(numbered, scored.folds)
    return replace(scored, groups=numbered)


def refuse_split_groups(groups: Indices, folds: Indices) -> None:
    fold_of_group = np.empty(groups.max() + 1, dtype=np.intp)
    fold_of_group[groups] = folds
    if (split := fold_of_group[groups] != folds).any():
        raise ValueError(
            f"The rows at positions {listing(np.flatnonzero(split), most=3)} are scored by a fit "
            "that saw others of their group, which flatters it. Pass groups to loo, or to "
            "cross_predict with a number of folds or a splitter that keeps groups whole."
        )


def _refuse_missing(scores: Floats) -> None:
    if (missing := np.isnan(scores).any(axis=1)).any():
        raise ValueError(
            f"The scores are NaN at row positions {listing(np.flatnonzero(missing))}. Drop those "
            "rows, or score them."
        )
