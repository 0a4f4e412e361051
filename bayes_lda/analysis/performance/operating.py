"""How a classifier does at one threshold, and whether two classifiers' AUCs differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from bayes_lda.analysis.performance.roc import PRIOR_ROWS
from bayes_lda.analysis.performance.scores import placements, score_rows
from bayes_lda.data.distributed import paired
from bayes_lda.draws.decisions import check_threshold
from bayes_lda.support.intervals import Interval, tails
from bayes_lda.support.printing import Printable, Section, number, percent


@dataclass(frozen=True, repr=False, eq=False)
class OperatingPoint(Printable):
    """The rates of a fitted classifier at one threshold.

    Attributes
    ----------
    threshold : float
    positive : label
    confusion : DataFrame
        Counts, with the truth in rows and the prediction in columns.
    sensitivity, specificity : Interval
    precision : Interval
        At the class proportions of the scored rows. NaN if no row is predicted positive.
    """

    threshold: float
    positive: Any
    confusion: pd.DataFrame
    sensitivity: Interval
    specificity: Interval
    precision: Interval

    def to_frame(self) -> pd.DataFrame:
        """The three rates, with their bounds.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = bl.operating_point(bl.loo(fit, X, y), positive=2).to_frame()
        """
        names = ["sensitivity", "specificity", "precision"]
        return pd.concat([getattr(self, name).to_frame() for name in names]).set_axis(names)

    def _sections(self) -> list[Section]:
        title = f"Class {self.positive!r} at log-odds above {number(self.threshold)}"
        call = f"predict(X, threshold={float(self.threshold)!r}, positive={self.positive!r})"
        rates: list[Section] = [f"{percent(self.precision.prob)} intervals", self.to_frame()]
        return [title, self.confusion, *rates, f"With a bayes_lda estimator, this is {call}"]


def operating_point(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    threshold: float = 0.0,
    positive: Any = None,
    prob: float = 0.95,
) -> OperatingPoint:
    """Sensitivity, specificity and precision at a threshold, with Jeffreys intervals.

    Parameters
    ----------
    fit, X, y, positive, prob
        As for ``roc_band``.
    threshold : float
        On the log-odds of the positive class, or the margin of a classifier with no probabilities.

    Returns
    -------
    OperatingPoint

    References
    ----------
    Brown, Cai and DasGupta (2001), "Interval estimation for a binomial proportion", Statistical
    Science 16(2).

    Examples
    --------
    >>> bl.operating_point(bl.loo(fit, X, y), positive=2).sensitivity.estimate > 0.9
    True
    """
    check_threshold(threshold, n_classes=2)
    scored = score_rows(fit, X, y, positive)
    counts = np.bincount(2 * scored.truth + (scored.scores > threshold), scored.weights, 4)
    counts = counts.astype(int) if (counts % 1 == 0).all() else counts
    tn, fp, fn, tp = counts * scored.worth
    sides = ["negative", "positive"]
    confusion = pd.DataFrame(
        counts.reshape(2, 2), pd.Index(sides, name="truth"), pd.Index(sides, name="predicted")
    )
    rates = (proportion(hits, misses, prob) for hits, misses in [(tp, fn), (tn, fp), (tp, fp)])
    return OperatingPoint(threshold, scored.positive, confusion, *rates)


def proportion(hits: Any, misses: Any, prob: float) -> Interval:
    """Jeffreys' interval for a share, which reaches 0 or 1 when the estimate does."""
    bounds = [betaincinv(hits + 0.5, misses + 0.5, level) for level in tails(prob)]
    with np.errstate(invalid="ignore"):
        return Interval.around(np.divide(hits, hits + misses), bounds, prob)


def auc_difference(
    first: Any, second: Any, X: Any, y: Any, *, positive: Any = None, prob: float = 0.95
) -> Interval:
    """The first classifier's AUC less the second's, paired on the same test rows.

    The variance is DeLong's, plus that of the prior rows which ``roc_band`` adds to each class.

    Parameters
    ----------
    first, second : fitted scikit-learn classifiers
    X, y, positive, prob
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
    X, y, _ = paired(X, y)
    a = score_rows(first, X, y, positive, ranking_only=True)
    b = score_rows(second, X, y, a.positive, ranking_only=True)
    gains = [
        placements(a.scores[own], a.scores[~own]) - placements(b.scores[own], b.scores[~own])
        for own in (a.truth, ~a.truth)
    ]
    fewest = min(map(len, gains))
    if fewest < 2:
        raise ValueError("Comparing AUCs needs at least two positive and two negative rows.")
    # The prior row is any of the test rows, and both classifiers rank it.
    discord = np.var(placements(a.scores, a.scores) - placements(b.scores, b.scores))
    variance = sum((g.var() + PRIOR_ROWS * discord / len(g)) / (len(g) - 1) for g in gains)
    # Classifiers that rank these rows alike may still part ways between them: allow half a row.
    margin = stdtrit(fewest - 1, tails(prob)[1]) * np.sqrt(variance) + 0.5 / len(a.truth)
    difference = gains[0].mean()
    return Interval.around(
        difference, np.clip(difference + np.array([-margin, margin]), -1, 1), prob
    )
