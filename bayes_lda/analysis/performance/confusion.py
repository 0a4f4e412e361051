"""Which classes are taken for which, and each class's rates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.performance.design import Design, Share
from bayes_lda.analysis.performance.one_class import design_of, scored_position
from bayes_lda.analysis.performance.scores import Scores, against_rest
from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.data.labels import class_labels
from bayes_lda.draws.decisions import as_threshold, decide, flag
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.intervals import Interval, check_prob
from bayes_lda.support.printing import Printable, Section, percent

_RATES = ("sensitivity", "specificity", "precision")


@dataclass(frozen=True, repr=False, eq=False)
class Confusion(Printable):
    """The table of true against predicted classes.

    Attributes
    ----------
    counts : DataFrame
        With the truth in rows and the prediction in columns.
    sensitivity, specificity, precision : Interval
        Of each class against the rest, at the class proportions of the scored rows. NaN where
        there are no rows to give the rate.
    accuracy : Interval
    source : {"", "cross-validated", "left out"}
    """

    counts: pd.DataFrame
    sensitivity: Interval
    specificity: Interval
    precision: Interval
    accuracy: Interval
    source: str

    def to_frame(self) -> pd.DataFrame:
        """The three rates of each class, with their bounds.

        Returns
        -------
        DataFrame
            Indexed by rate and class.

        Examples
        --------
        >>> table = bl.confusion(bl.loo(fit, X, y)).to_frame()
        >>> float(table.loc[("sensitivity", 0), "estimate"])
        1.0
        """
        return pd.concat({name: getattr(self, name).to_frame() for name in _RATES}, names=["rate"])

    def _sections(self) -> list[Section]:
        rates = pd.concat({name: getattr(self, name).to_frame() for name in _RATES}, axis=1)
        return [
            f"Accuracy {self.accuracy}" + (self.source and f", {self.source}"),
            self.counts,
            f"Each class against the rest, with {percent(self.accuracy.prob)} intervals",
            rates.round(3),
        ]


def confusion(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    threshold: Any = None,
    costs: Any = None,
    positive: Any = None,
    prob: float = 0.95,
    sample_weight: Any = None,
    groups: Any = None,
) -> Confusion:
    """Count each class's rows by the class predicted, and give its rates Jeffreys intervals.

    Parameters
    ----------
    fit, X, y, prob, sample_weight, groups
        As for ``roc_band``.
    threshold, costs, positive : optional
        The decision, as in ``predict``; by default the classifier's own. The threshold's scale is
        that of ``operating_point``.

    Returns
    -------
    Confusion

    Examples
    --------
    >>> bl.confusion(bl.loo(bl.PluginLDA().fit(X, y), X, y)).counts.to_numpy().tolist()
    [[50, 0, 0], [0, 48, 2], [0, 1, 49]]
    """
    check_prob(prob)
    scores = as_scores(fit, X, y, sample_weight, groups, "choices")
    counted, design = scores.weights > 0, design_of(scores)
    truth = scores.codes[counted]
    chosen = _choices(scores, threshold, costs, positive)[counted]
    right, n_classes = truth == chosen, len(scores.classes)
    labels = (class_labels(scores.classes),)
    return Confusion(
        counts=count_table(truth, chosen, design.weights, scores.classes),
        sensitivity=design.shares(right, truth, n_classes).interval(prob, labels),
        specificity=_cleared(truth, chosen, design, n_classes).interval(prob, labels),
        precision=design.shares(right, chosen, n_classes).interval(prob, labels),
        accuracy=design.share(right).interval(prob),
        source=scores.source,
    )


def count_table(truth: Indices, chosen: Indices, weights: Floats, labels: Any) -> pd.DataFrame:
    size = len(labels)
    counts = np.bincount(size * truth + chosen, weights, size**2).reshape(size, size)
    counts = counts.astype(int) if (counts % 1 == 0).all() else counts
    return pd.DataFrame(counts, pd.Index(labels, name="truth"), pd.Index(labels, name="predicted"))


def _choices(scores: Scores, threshold: Any, costs: Any, positive: Any) -> Indices:
    if costs is not None:
        if scores.log_proba is None:
            raise ValueError(f"costs need probabilities, and these are {scores.scale}s.")
        return decide(scores.log_proba, scores.classes, threshold, costs, positive)
    if threshold is not None:
        k = scored_position(scores, positive)
        return flag(against_rest(scores, k) > as_threshold(threshold), k, scores.scores)
    if scores.choices is None or positive is not None:
        reason = (
            "positive needs one" if positive is not None else "these scores have no natural cut"
        )
        raise ValueError(f"Give a threshold: {reason}.")
    return scores.choices


def _cleared(truth: Indices, chosen: Indices, design: Design, n_classes: int) -> Share:
    """For each class, the share of the other classes' rows that were not taken for it."""
    if not design.is_simple:
        each = [design.shares(chosen != k, 1 * (truth == k), 2)[0] for k in range(n_classes)]
        return Share(*np.transpose([(own.value, own.size) for own in each]))
    weights = design.weights
    others = weights.sum() - np.bincount(truth, weights, n_classes)
    taken = np.bincount(chosen, weights * (truth != chosen), n_classes)
    with np.errstate(invalid="ignore"):
        return Share((others - taken) / others, design.worth * others)
