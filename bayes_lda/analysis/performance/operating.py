"""How a classifier does at one threshold, which may be chosen for a sensitivity or specificity."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_lda.analysis.inputs import generator
from bayes_lda.analysis.performance.confusion import count_table
from bayes_lda.analysis.performance.one_class import OneClass
from bayes_lda.analysis.performance.scores import Scores
from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.analysis.performance.targets import Target
from bayes_lda.draws.decisions import as_threshold
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import Interval, check_prob, quantiles, tails
from bayes_lda.support.printing import Printable, Section, number, percent
from bayes_lda.support.randomness import RandomState

_DRAWS = 20_000
_RATES = (
    "sensitivity",
    "specificity",
    "precision",
    "negative_predictive_value",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
)


@dataclass(frozen=True, repr=False, eq=False)
class OperatingPoint(Printable):
    """The rates at one threshold. A row is called positive if it scores above it.

    Attributes
    ----------
    threshold : float, or Interval if it was chosen for a target
        The interval is for the threshold that meets the target on unlimited rows. A bound is
        infinite if there are too few rows to set it.
    scale : {"log-odds", "margin", "score"}
    positive : label
    confusion : DataFrame
        Counts, with the truth in rows and the prediction in columns.
    sensitivity, specificity : Interval
        With a target, the other rate's interval allows for the threshold's, as do those below.
    precision, negative_predictive_value : Interval
        The two predictive values. NaN if no row is called positive, or negative.
    positive_likelihood_ratio, negative_likelihood_ratio : Interval
    prevalence : float or None
        That of the predictive values, if it is not the scored rows' own.
    source : {"", "cross-validated", "left out"}
    """

    threshold: Any
    scale: str
    positive: Any
    confusion: pd.DataFrame
    sensitivity: Interval
    specificity: Interval
    precision: Interval
    negative_predictive_value: Interval
    positive_likelihood_ratio: Interval
    negative_likelihood_ratio: Interval
    prevalence: float | None
    source: str

    @property
    def rule(self) -> str:
        """When a row is called positive, in words."""
        return f"{self.scale} above {number(as_threshold(self.threshold))}"

    def to_frame(self) -> pd.DataFrame:
        """The rates, predictive values and likelihood ratios, with their bounds.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = bl.operating_point(bl.loo(fit, X, y), positive=2).to_frame()
        """
        return pd.concat([getattr(self, name).to_frame() for name in _RATES]).set_axis(_RATES)

    def _sections(self) -> list[Section]:
        cut = as_threshold(self.threshold)
        on_log_odds = self.scale == "log-odds"
        title = f"Class {self.positive!r} at {self.rule}"
        title += f" (probability {number(expit(cut))})" * on_log_odds
        sections: list[Section] = [title + (self.source and f", {self.source}")]
        if isinstance(self.threshold, Interval):
            sections.append(f"Threshold {self.threshold}")
        prevalence = (
            f"prevalence {self.prevalence:g}" if self.prevalence else "the rows' prevalence"
        )
        heading = (
            f"{percent(self.precision.prob)} intervals, with predictive values at {prevalence}"
        )
        sections += [self.confusion, heading, self.to_frame()]
        if on_log_odds:
            call = f"predict(X, threshold={cut!r}, positive={self.positive!r})"
            holders = "a bayes_lda estimator, its pipeline, or a search's best_estimator_"
            sections.append(f"With {holders}, this is {call}")
        return sections


def operating_point(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    threshold: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    positive: Any = None,
    prob: float = 0.95,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: RandomState = None,
) -> OperatingPoint:
    """The rates at a threshold, or the threshold for a rate, with intervals (eq. 28).

    Parameters
    ----------
    fit, X, y, positive, prob, sample_weight, groups, random_state
        As for ``roc_band``.
    threshold : float, optional
        On the positive class's log-odds, the margin of a classifier with no probabilities, or the
        scale given to ``from_scores``. By default 0, or 0.5 for plain scores from 0 to 1.
    sensitivity, specificity : float, optional
        One of them, in place of ``threshold``: take the threshold that reaches this on the scored
        rows with the best other rate.
    prevalence : float, optional
        The positive class's share where the rule will be used; by default its share of the rows.

    Returns
    -------
    OperatingPoint

    References
    ----------
    Brown, Cai and DasGupta (2001), "Interval estimation for a binomial proportion", Statistical
    Science 16(2).

    Examples
    --------
    >>> point = bl.operating_point(bl.loo(fit, X, y), sensitivity=0.9, positive=2)
    >>> point.sensitivity.estimate
    0.9
    >>> labels = fit.predict(X, threshold=point.threshold, positive=point.positive)
    """
    check_prob(prob)
    shares = {"sensitivity": sensitivity, "specificity": specificity, "prevalence": prevalence}
    for name, share in shares.items():
        _check_share(name, share)
    if sum(given is not None for given in (threshold, sensitivity, specificity)) > 1:
        raise ValueError(
            "Give one of threshold, sensitivity and specificity: each sets the others."
        )
    scores = as_scores(fit, X, y, sample_weight, groups, "thresholds")
    scored = OneClass.of(scores, positive)
    design, truth = scored.design, scored.truth.astype(np.intp)
    target = None
    if share := sensitivity or specificity:
        target = Target.of(scored, share, of_positives=sensitivity is not None)
    threshold = target.threshold if target else _stated_threshold(threshold, scores)

    called = (scored.scores > threshold).astype(np.intp)
    by_class = design.shares(called == truth, truth, 2)  # specificity, then sensitivity
    rng = generator(fit, random_state)
    rates = [by_class[k].interval(prob) for k in (0, 1)]
    drawn = [by_class[k].draw(_DRAWS, rng) for k in (0, 1)]
    if target:
        aimed, other = (0, 1) if sensitivity is None else (1, 0)
        threshold = Interval.around(threshold, target.bounds(by_class.size[aimed], prob), prob)
        drawn[other] = target.other_rate(by_class.size[[aimed, other]], _DRAWS, rng)
        rates[other] = _of_draws(by_class.value[other], drawn[other], prob)

    cases = design.share(scored.truth)
    estimates = _derived(by_class.value, prevalence or cases.value)
    draws = _derived(drawn, prevalence or cases.draw(_DRAWS, rng))
    derived = [_of_draws(*pair, prob) for pair in zip(estimates, draws, strict=True)]
    if not (target or prevalence):  # each predictive value is then a plain share of rows
        by_call = design.shares(called == truth, called, 2)
        derived[:2] = by_call[1].interval(prob), by_call[0].interval(prob)
    return OperatingPoint(
        threshold=threshold,
        scale=scores.scale,
        positive=scored.positive,
        confusion=count_table(truth, called, design.weights, ["negative", "positive"]),
        prevalence=prevalence,
        source=scores.source,
        **dict(zip(_RATES, [rates[1], rates[0], *derived], strict=True)),
    )


def _check_share(name: str, share: Any) -> None:
    if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"{name} must lie strictly between 0 and 1, as in 0.9; got {share!r}.")


def _stated_threshold(threshold: Any, scores: Scores) -> float:
    if threshold is not None:
        return as_threshold(threshold)
    if scores.scale != "score":
        return 0.0
    if scores.choices is None:
        raise ValueError(
            "These scores have no natural cut, so give threshold, sensitivity or specificity."
        )
    return 0.0 if scores.log_proba is None else 0.5


def _derived(rates: Any, prevalence: Any) -> list[Any]:
    """Both predictive values, and both likelihood ratios."""
    specificity, sensitivity = rates
    with np.errstate(divide="ignore", invalid="ignore"):
        for_positive = np.divide(sensitivity, 1 - specificity)
        for_negative = np.divide(1 - sensitivity, specificity)
        odds = prevalence / (1 - prevalence)
        values = [1 / (1 + 1 / (odds * for_positive)), 1 / (1 + odds * for_negative)]
    return [*values, for_positive, for_negative]


def _of_draws(estimate: float, draws: Floats, prob: float) -> Interval:
    return Interval.around(estimate, quantiles(draws, tails(prob)), prob)
