"""Whether two classifiers' AUCs differ."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from bayes_lda.analysis.performance.design import PRIOR_ROWS
from bayes_lda.analysis.performance.one_class import OneClass
from bayes_lda.analysis.performance.scores import Scores
from bayes_lda.analysis.performance.sources import as_scores, sampled_as
from bayes_lda.data.containers import is_positional
from bayes_lda.data.distributed import paired
from bayes_lda.support.intervals import Interval, tails
from bayes_lda.support.metrics import class_placements, placements


def auc_difference(
    first: Any,
    second: Any,
    X: Any = None,
    y: Any = None,
    *,
    positive: Any = None,
    prob: float = 0.95,
    sample_weight: Any = None,
    groups: Any = None,
) -> Interval:
    """The first AUC less the second, paired on the same rows.

    The variance is DeLong's, plus that of the prior rows which ``roc_band`` adds to each class.

    Parameters
    ----------
    first, second : fitted scikit-learn classifiers, or Scores
    X, y
        Test rows, if either is a classifier.
    positive, prob, sample_weight, groups
        As for ``roc_band``.

    Returns
    -------
    Interval

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves", Biometrics 44(3).

    Examples
    --------
    >>> rivals = (bl.PluginLDA(shrinkage=amount).fit(X[::2], y[::2]) for amount in (0, 1))
    >>> difference = bl.auc_difference(*rivals, X[1::2], y[1::2], positive=2)
    >>> difference.lower < 0 < difference.upper
    True
    """
    level = tails(prob)[1]
    a, b = _paired(first, second, *paired(X, y, sample_weight), groups, positive)
    design = min(a.design, b.design, key=lambda own: own.worth)
    truth, weights = a.truth, design.weights
    sides = truth.astype(np.intp)
    gains = class_placements(a.scores, truth, weights) - class_placements(b.scores, truth, weights)
    totals = np.bincount(sides, weights)
    means = np.bincount(sides, weights * gains) / totals
    variances = np.bincount(sides, weights * (gains - means[sides]) ** 2) / totals
    # The prior row is any of the test rows, and both classifiers rank it.
    moves = placements(a.scores, a.scores, weights) - placements(b.scores, b.scores, weights)
    discord = PRIOR_ROWS * np.average(moves**2, weights=weights)
    sizes = design.class_sizes(gains, truth, discord or None)
    if sizes.min() <= design.worth:
        raise ValueError(
            "Comparing AUCs needs at least two positive and two negative rows, or groups."
        )
    spare = sizes - design.worth
    variance = ((variances + discord / sizes) / spare).sum()
    # Classifiers that rank these rows alike may still part ways between them: allow half a row.
    margin = stdtrit(spare.min() / design.worth, level) * np.sqrt(variance) + 0.5 / sizes.sum()
    bounds = np.clip(means[1] + np.array([-margin, margin]), -1, 1)
    return Interval.around(means[1], bounds, prob)


def _paired(
    first: Any, second: Any, X: Any, y: Any, sample_weight: Any, groups: Any, positive: Any
) -> tuple[OneClass, OneClass]:
    """Both, on the same rows with the same weights and groups."""
    are_scores = isinstance(first, Scores), isinstance(second, Scores)
    rows = [(None, None) if own and not all(are_scores) else (X, y) for own in are_scores]
    a, b = (
        as_scores(fit, own_X, own_y, sample_weight, groups, "ranking")
        for fit, (own_X, own_y) in zip((first, second), rows, strict=True)
    )
    same_labels = np.array_equal(a.classes[a.codes], b.classes[b.codes])
    are_named = not (is_positional(a.index) or is_positional(b.index))
    reordered = are_named and not a.index.equals(b.index) and a.index.isin(b.index).all()
    if not same_labels or reordered:
        raise ValueError("The two must score the same rows, in the same order.")
    grouped = [own.groups for own in (a, b) if own.groups is not None]
    alike = np.allclose(a.weights / a.weights.sum(), b.weights / b.weights.sum(), atol=0)
    if not alike or not all(np.array_equal(own, grouped[0]) for own in grouped):
        raise ValueError(
            "The two have different weights or groups. Pass sample_weight and groups here."
        )
    a, b = (sampled_as(own, a.weights, grouped[0] if grouped else None) for own in (a, b))
    one = OneClass.of(a, b.positive if positive is None and a.positive is None else positive)
    return one, OneClass.of(b, one.positive)
