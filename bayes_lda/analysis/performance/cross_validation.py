"""Scores from fits that never saw the row, for any classifier or pipeline."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from bayes_lda.analysis.performance.design import as_groups
from bayes_lda.analysis.performance.scores import Scores
from bayes_lda.analysis.performance.sources import classify, refuse_split_groups
from bayes_lda.analysis.pipelines import fitted_steps, is_search
from bayes_lda.data.containers import check_aligned, row_labels, take_rows
from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import encode_labels
from bayes_lda.data.validation import check_count
from bayes_lda.data.weights import as_weights
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing
from bayes_lda.support.progress import progress_bar
from bayes_lda.support.randomness import RandomState, as_seed

MAX_REFITS = 5000

type Split = tuple[Indices, Indices]


def cross_predict(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Scores:
    """Score each row with a copy of the estimator that was fitted, whole, without its fold.

    Put every step that learns from the rows inside the estimator. Features that were selected
    beforehand, on these same rows, make noise look like signal.

    Parameters
    ----------
    estimator : any scikit-learn classifier, pipeline or search
        Fitted or not. It is left as it is.
    X, y
    cv : int, splitter, or (train, test) pairs
        A number gives shuffled, stratified folds, or one for each group if those are fewer. Others
        must test each row once.
    groups : array of shape (rows,), optional
        The subject, batch or site of each row. A group stays in one fold, and the intervals allow
        for its rows being alike.
    sample_weight : array of shape (rows,), optional
        For the analyses, and for each step whose ``fit`` takes it, which the classifier's must.
    random_state : int, Generator, RandomState or None
        Seeds the shuffle.
    n_jobs : int, optional
        How many folds to fit at once.

    Returns
    -------
    Scores

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from sklearn.pipeline import make_pipeline
    >>> scores = bl.cross_predict(make_pipeline(SelectKBest(k=2), bl.PluginLDA()), X, y)
    >>> bool(scores.metrics["error"] < 0.1)
    True
    """
    if not is_classifier(estimator):
        raise TypeError(f"estimator must be a classifier, or end in one; got {estimator!r}.")
    X, y, sample_weight = paired(X, y, sample_weight)
    check_aligned(X=X, y=y, groups=groups)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    classes, codes = encode_labels(y, n_rows)
    if len(classes) < 2:
        raise ValueError(f"y must have at least two classes; got {listing(classes) or 'none'}.")
    weights = as_weights(sample_weight, n_rows)
    numbered = as_groups(groups, n_rows)
    splits = _splits(cv, codes, groups, numbered, as_seed(random_state))
    folds = _folds(splits, n_rows)
    if numbered is not None:
        refuse_split_groups(numbered, folds)
    if weights is not None:
        splits = [(train[weights[train] > 0], test) for train, test in splits]
    for train, _ in splits:
        refuse_lone_classes(classes, np.bincount(codes[train], minlength=len(classes)))

    tasks = (delayed(_of_fold)(estimator, X, y, weights, numbered, *split) for split in splits)
    results = []
    with progress_bar("Cross-validating", len(splits)) as bar:
        for result in Parallel(n_jobs, return_as="generator")(tasks):
            results.append(result)
            bar.update()
    fold_scores, scales, choices, proportions = zip(*results, strict=True)
    if len(set(scales)) > 1:
        raise ValueError("The search chose classifiers with probabilities in only some folds.")
    order = np.argsort(np.concatenate([test for _, test in splits]))
    scores = np.vstack(fold_scores)[order]
    log_proba = None
    if scales[0] == "log-odds":
        log_proba = log_softmax(scores, axis=1)
        scores = scores + np.log(np.mean(proportions, axis=0) / proportions)[folds]
    return Scores(
        classes=classes,
        codes=codes.astype(np.intp),
        index=row_labels(X, n_rows, y),
        scores=scores,
        scale=scales[0],
        log_proba=log_proba,
        choices=np.concatenate(choices)[order],
        weights=np.ones(n_rows) if weights is None else weights,
        groups=numbered,
        folds=folds,
        source="cross-validated",
    )


def check_refits(count: int) -> None:
    if count > MAX_REFITS:
        raise ValueError(
            f"This would take {count:,} refits, and the limit is {MAX_REFITS:,}. Use cross_predict "
            "with a few folds."
        )


def refuse_lone_classes(classes: Labels, remaining: Floats) -> None:
    if (lone := remaining < 1e-9).any():
        raise ValueError(
            f"Class {listing(classes[lone])} has one row, group or fold, so a fit without that "
            "could not predict it. Drop the class, or join it to another."
        )


def _splits(
    cv: Any, codes: Indices, groups: Any, numbered: Indices | None, seed: int
) -> list[Split]:
    if isinstance(cv, Integral):
        check_count("cv", cv, 2, MAX_REFITS)
        most = np.bincount(codes).max() if numbered is None else numbered.max() + 1
        count = max(min(int(cv), most, np.bincount(codes).max()), 2)
        kind = StratifiedKFold if numbered is None else StratifiedGroupKFold
        cv, groups = kind(count, shuffle=True, random_state=seed % 2**32), numbered
    splitter = check_cv(cv)
    given = {"groups": groups} if _takes_groups(splitter) else {}
    check_refits(splitter.get_n_splits(codes, codes, **given))
    with warnings.catch_warnings():
        # A class of fewer rows than folds is still scored in full.
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(splitter.split(codes, codes, **given))
    rows = np.arange(len(codes))
    return [(rows[train], rows[test]) for train, test in splits if len(rows[test])]


def _folds(splits: list[Split], n_rows: int) -> Indices:
    folds, times_tested = np.zeros((2, n_rows), dtype=np.intp)
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
        np.add.at(times_tested, test, 1)
    leaks = any((folds[train] == fold).any() for fold, (train, _) in enumerate(splits))
    if (times_tested != 1).any() or leaks:
        raise ValueError(
            "cv must test each row exactly once, on a fit without it, as StratifiedKFold and "
            "GroupKFold do."
        )
    return folds


def _takes_groups(splitter: Any) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _of_fold(
    estimator: Any,
    X: Any,
    y: Any,
    weights: Floats | None,
    groups: Indices | None,
    train: Indices,
    test: Indices,
) -> tuple[Floats, str, Indices | None, Floats]:
    """The test rows' scores, scale and choices, and the class proportions behind them."""
    params = {}
    if weights is not None:
        params = dict.fromkeys(_weight_routes(estimator, required=True), weights[train])
    if groups is not None and is_search(estimator) and _takes_groups(check_cv(estimator.cv)):
        params["groups"] = groups[train]
    with config_context(enable_metadata_routing=False):
        fitted = clone(estimator).fit(take_rows(X, train), take_rows(y, train), **params)
        scores, scale, choices = classify(fitted, take_rows(X, test), "choices")
    proportions = getattr(fitted_steps(fitted)[-1], "priors_", np.ones(scores.shape[1]))
    return scores, scale, choices, proportions


def _weight_routes(estimator: Any, required: bool) -> list[str]:
    """The names under which ``fit`` passes weights on to each step that takes them."""
    if is_search(estimator):
        return _weight_routes(estimator.estimator, required)
    if isinstance(estimator, Pipeline):
        last = estimator.steps[-1][0]
        return [
            f"{name}__{route}"
            for name, step in estimator.steps
            for route in _weight_routes(step, required and name == last)
        ]
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    if required:
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight. To weigh only the scores, give "
            "sample_weight to the analysis."
        )
    return []
