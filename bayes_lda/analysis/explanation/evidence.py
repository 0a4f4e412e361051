"""How strongly a row speaks for one class against another, whatever their proportions (eq. 29)."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.containers import row_labels
from bayes_lda.draws.scorer import FunctionScorer, Scorer
from bayes_lda.support.arrays import Floats, Labels
from bayes_lda.support.intervals import Interval, check_prob, widened_bounds
from bayes_lda.support.printing import listing


def likelihood_ratio(fit: Any, X: Any, first: Any, second: Any, *, prob: float = 0.95) -> Interval:
    """How many times likelier each row is in class ``first`` than in class ``second``.

    The estimate is the odds that the fit would predict if only these two classes were possible,
    and equally so. A wide posterior draws it towards 1. Check ``class_distances`` too: a row may be
    far from both classes.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
        A plug-in fit gives no bounds.
    X : array or frame of shape (rows, features)
        Missing cells are marginalised.
    first, second : labels
    prob : float

    Returns
    -------
    Interval
        Each part is shaped (rows,), and is widened as the log-odds are. Past 1e308 it is infinite.

    Examples
    --------
    >>> ratio = bl.likelihood_ratio(fit, X[133:134], 1, 2)
    >>> bool(ratio.lower[0] < 1 < ratio.upper[0])
    True
    """
    check_prob(prob)
    fitted = Fitted.of(fit)
    classes = fitted.fit.training.classes
    a, b = class_pair(classes, first, second)
    even = fitted.fit.with_proportions(np.full(len(classes), 1 / len(classes)))
    widening = even.estimate.widening

    def of_block(scorer: Scorer, rows: Floats) -> Floats:
        scores = scorer.scores(rows)
        pair = scores[:, [b, a]]
        log_ratios = pair[:, 1] - pair[:, 0]
        if not even.draws.is_posterior:
            return log_ratios * [1, np.nan, np.nan]
        averaged = FunctionScorer(lambda kept: pair[kept], scorer.n_draws, 2)
        estimate = np.diff(averaged.class_scores(np.arange(len(rows))))
        return np.hstack([estimate, widened_bounds(log_ratios, prob, widening).T])

    with np.errstate(over="ignore"):
        estimate, *bounds = np.exp(even.evaluate(of_block, fitted.read(X), even.for_quantiles)).T
    ratios = Interval.around(estimate, bounds, prob, widening, (row_labels(X, len(estimate)),))
    return replace(ratios, caveat=fitted.caveat)


def class_pair(classes: Labels, first: Any, second: Any) -> tuple[int, int]:
    a, b = class_position(classes, first), class_position(classes, second)
    if a == b:
        raise ValueError(f"first and second must be different classes; both are {first!r}.")
    return a, b


def class_position(classes: Labels, label: Any) -> int:
    if label not in (labels := classes.tolist()):
        raise ValueError(f"{label!r} is not among the classes, {listing(classes)}.")
    return labels.index(label)
