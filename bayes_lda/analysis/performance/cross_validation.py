"""Scores from fits that never saw the row, for any classifier or pipeline."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.parallel import Parallel, delayed

from bayes_lda.analysis.performance.probes import Probes, choose_probes
from bayes_lda.analysis.performance.refitting import Refitting, takes_groups
from bayes_lda.analysis.performance.scores import REFITTED_WORTH, Scores
from bayes_lda.analysis.performance.sources import refuse_split_groups
from bayes_lda.analysis.pipelines import selects_features
from bayes_lda.data.containers import check_aligned, row_labels
from bayes_lda.data.distributed import paired
from bayes_lda.data.groups import Split, as_groups, stratified_splits
from bayes_lda.data.labels import encode_labels
from bayes_lda.data.validation import check_count
from bayes_lda.data.weights import as_weights
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing
from bayes_lda.support.progress import progress_bar
from bayes_lda.support.randomness import RandomState, as_seed

MAX_REFITS = 5000

# With many folds, a feature that chance favours wins in every one, so the fits seem stable.
_MANY_FOLDS, _SELECTED_WORTH = 10, 1 / 4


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
    beforehand on these same rows, or by a frozen step, make noise look like signal.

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

    refit = Refitting(estimator, X, y, weights, numbered, choose_probes(codes))
    tasks = (delayed(refit.scores)(*split) for split in splits)
    results = []
    with progress_bar("Cross-validating", len(splits)) as bar:
        for result in Parallel(n_jobs, return_as="generator")(tasks):
            results.append(result)
            bar.update()
    fold_scores, scales, choices, of_probes, proportions = zip(*results, strict=True)
    if len(set(scales)) > 1:
        raise ValueError("The search chose classifiers with probabilities in only some folds.")
    order = np.argsort(np.concatenate([test for _, test in splits]))
    scores = np.vstack(fold_scores)[order]
    log_proba = log_softmax(scores, axis=1) if scales[0] == "log-odds" else None
    was_fitted = folds[refit.probes] != np.arange(len(splits))[:, None]
    probes = Probes(np.array(of_probes), log_proba is not None, codes[refit.probes], was_fitted)
    if not _are_stratified(folds, codes):
        # A fit leans away from the classes that its fold took from it, which would bias a ranking.
        are_stated = all(own is not None for own in proportions)
        leans = np.log(proportions) if are_stated else probes.leans(np.bincount(codes) / n_rows)
        # Scores that only the lean told apart must tie, or its rounding error would be ranked.
        scores = (scores - (leans - leans.mean(axis=0))[folds]).round(10)
    may_be_lucky = len(splits) > _MANY_FOLDS and selects_features(estimator)
    most_worth = _SELECTED_WORTH if may_be_lucky else REFITTED_WORTH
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
        worth=min(most_worth, 1 / (1 + probes.instability())),
    )


def _check_refits(count: int) -> None:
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
        return stratified_splits(int(cv), codes, numbered, seed)
    splitter = check_cv(cv)
    given = {"groups": groups} if takes_groups(splitter) else {}
    _check_refits(splitter.get_n_splits(codes, codes, **given))
    splits = splitter.split(codes, codes, **given)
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


def _are_stratified(folds: Indices, codes: Indices) -> bool:
    """Whether every fold has every class, and as evenly as can be."""
    counts = np.zeros((folds.max() + 1, codes.max() + 1))
    np.add.at(counts, (folds, codes), 1)
    return bool(counts.all() and np.ptp(counts, axis=0).max() <= 1)
