"""Each feature's part in a row's log-odds (eq. 30)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.explanation.evidence import class_pair, class_position
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.containers import row_labels
from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.draws.linear import LinearDraws, LinearScorer
from bayes_lda.draws.scorer import Scorer
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.intervals import Interval, check_prob, widened_bounds, widening_note
from bayes_lda.support.printing import Printable, Section, number, percent

_CURVED_DRAWS = 1000
_ROWS_SHOWN, _PARTS_SHOWN = 5, 10

type Summary = Callable[[Floats], Floats]
"""From draws on the last axis to their mean and bounds there."""


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Printable):
    """For each row, ``log_odds = baseline + the sum of its parts``. Estimates are posterior means.

    Attributes
    ----------
    first, second : (rows,)
        The log-odds are of the first class against the second.
    log_odds, baseline : Interval
        Shaped (rows,). The baseline is the log-odds midway between the two classes' means.
    parts : Interval
        Shaped (rows, features). A missing cell's part is zero.
    values : DataFrame
        The rows' features, as the fit sees them.
    """

    first: Labels
    second: Labels
    log_odds: Interval
    baseline: Interval
    parts: Interval
    values: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Each row's features: their values, and their parts with bounds.

        Returns
        -------
        DataFrame
            Indexed by row and feature.

        Examples
        --------
        >>> list(bl.explain(fit, X[:2]).to_frame())
        ['first', 'second', 'value', 'estimate', 'lower', 'upper']
        """
        table = self.parts.to_frame()
        n_features = self.values.shape[1]
        pairs = {"first": self.first.repeat(n_features), "second": self.second.repeat(n_features)}
        lead = pd.DataFrame(pairs | {"value": self.values.to_numpy().ravel()}, table.index)
        return lead.assign(**{name: table[name].to_numpy() for name in table})

    def _sections(self) -> list[Section]:
        note = widening_note(self.parts.widening) + self.parts.caveat
        sections: list[Section] = [
            f"Parts of the log-odds, with {percent(self.parts.prob)} intervals{note}"
        ]
        for row in range(min(len(self.first), _ROWS_SHOWN)):
            sections += [headline(self, row), largest_parts(self, row, _PARTS_SHOWN)]
        rest = len(self.first) - _ROWS_SHOWN
        return [*sections, f"and {rest:,} more rows"] if rest > 0 else sections


def headline(result: Explanation, row: int) -> str:
    total = result.log_odds
    text = f"Row {result.values.index.tolist()[row]!r}: "
    text += f"{result.first.tolist()[row]!r} against {result.second.tolist()[row]!r}, "
    text += f"log-odds {number(round(total.estimate[row], 2) + 0)}"
    if np.isnan(total.lower[row]):
        return text
    lower, upper = (number(round(bound[row], 2) + 0) for bound in (total.lower, total.upper))
    return f"{text} ({lower} to {upper})"


def largest_parts(result: Explanation, row: int, most: int) -> pd.DataFrame:
    """One row's largest parts; then the sum of any others, and the baseline."""
    ends = ("estimate", "lower", "upper")
    parts = {end: getattr(result.parts, end)[row] for end in ends}
    table = pd.DataFrame({"value": result.values.iloc[row], **parts})
    table = table.iloc[np.argsort(-np.abs(parts["estimate"]), kind="stable")]
    rest = {}
    if len(table) > most + 1:
        rest[f"({len(table) - most} others)"] = {"estimate": table["estimate"].iloc[most:].sum()}
        table = table.iloc[:most]
    rest["(baseline)"] = {end: getattr(result.baseline, end)[row] for end in ends}
    return pd.concat([table, pd.DataFrame(rest).T])


def explain(
    fit: Any, X: Any, first: Any = None, second: Any = None, *, prob: float = 0.95
) -> Explanation:
    """Split each row's log-odds into a part for each feature.

    A part is how far the log-odds move as that feature goes from midway between the two classes'
    means to the row's value. Correlated features share their credit, and may cancel.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
        A pipeline's features are those that reach its last step. A plug-in fit gives no bounds.
    X : array or frame of shape (rows, features)
        Missing cells are marginalised.
    first, second : labels, optional
        By default the positive class against the other. Of more than two, each row's likeliest
        class against its likeliest rival.
    prob : float

    Returns
    -------
    Explanation

    Examples
    --------
    >>> why = bl.explain(fit, X[70:71])
    >>> why.first, why.second, why.parts.estimate.shape
    (array([2]), array([1]), (1, 4))
    """
    check_prob(prob)
    fitted = Fitted.of(fit)
    fit, values = fitted.fit, fitted.read(X)
    training, widening = fit.training, fit.estimate.widening
    units, classes = training.units, training.classes
    pairs = _pairs(fit, values, first, second)
    is_linear = isinstance(fit.draws, LinearDraws)
    draws = fit.draws if is_linear else fit.draws.thinned(_CURVED_DRAWS)
    scorer_of = fit.condensed.for_slopes if fit.condensed else draws.marginal

    def summary(drawn: Floats) -> Floats:
        bounds = widened_bounds(drawn, prob, widening if draws.is_posterior else np.nan)
        return np.stack([drawn.mean(axis=-1), *bounds], axis=-1)

    p = len(units.kept)
    width = len(draws) * (1 if is_linear else 2 * p * draws.n_classes) + 3 * p
    results = np.empty((len(values), p + 2, 3))
    for pair in np.unique(pairs, axis=0):
        rows = (pairs == pair).all(axis=1)
        midway = units.restore(fit.draws.mean_means[pair].mean(axis=0))
        for_pattern = partial(_splitter, scorer_of, units, pair, midway, summary)
        results[rows] = evaluate(for_pattern, values[rows], training, width)

    index, features = row_labels(X, len(values)), pd.Index(training.names, name="feature")

    def interval(part: Floats, *labels: pd.Index) -> Interval:
        estimate, *bounds = np.moveaxis(part, -1, 0)
        bounded = Interval.around(estimate, bounds, prob, widening, (index, *labels))
        return replace(bounded, caveat=fitted.caveat)

    return Explanation(
        first=classes[pairs[:, 0]],
        second=classes[pairs[:, 1]],
        log_odds=interval(results[:, -1]),
        baseline=interval(results[:, -2]),
        parts=interval(results[:, :p], features),
        values=pd.DataFrame(values[:, units.kept].astype(float), index, features),
    )


def _pairs(fit: Fit, values: Floats, first: Any, second: Any) -> Indices:
    """(rows, 2): the positions of the classes to set against each other."""
    classes = fit.training.classes
    if first is not None and second is not None:
        return np.tile(class_pair(classes, first, second), (len(values), 1))
    two = len(classes) == 2
    scores = np.tile([0.0, 1.0], (len(values), 1)) if two else fit.class_scores(values)
    if (named := second if first is None else first) is not None:
        scores[:, class_position(classes, named)] = np.inf
    pairs = np.argsort(-scores, axis=1, kind="stable")[:, :2]
    return pairs if second is None else pairs[:, ::-1]


def _splitter(
    scorer_of: Callable[[Seen], Scorer],
    units: Units,
    pair: Indices,
    midway: Floats,
    summary: Summary,
    seen: Seen,
) -> Callable[[Floats], Floats]:
    """From rows to (rows, features + 2, 3): the parts, the baseline and the whole."""
    scorer = scorer_of(seen)
    in_play = np.flatnonzero(seen.observed | (len(seen.combinations) > 0))

    def log_odds(points: Floats) -> Floats:
        scores = scorer.scores(units.pad(points))
        return scores[:, pair[0]] - scores[:, pair[1]]

    baseline = summary(log_odds(midway[None]))
    if isinstance(scorer, LinearScorer):
        parts_of = partial(_linear_parts, _slopes(scorer, pair, summary), midway)
    else:
        parts_of = partial(_curved_parts, log_odds, summary, in_play, midway)

    def split(rows: Floats) -> Floats:
        points = rows[:, units.kept]
        ends = np.stack([baseline.repeat(len(rows), axis=0), summary(log_odds(points))], axis=1)
        return np.concatenate([parts_of(points) + 0.0, ends], axis=1)

    return split


def _slopes(scorer: LinearScorer, pair: Indices, summary: Summary) -> Floats:
    coef = scorer.coef
    if scorer.n_classes == 2:
        return summary((coef[:, 0] if pair[0] else -coef[:, 0]).T)
    return summary((coef[:, pair[0]] - coef[:, pair[1]]).T)


def _linear_parts(slopes: Floats, midway: Floats, points: Floats) -> Floats:
    parts = (points - midway)[..., None] * slopes
    parts[..., 1:].sort(axis=-1)
    return parts


def _curved_parts(
    log_odds: Callable[[Floats], Floats],
    summary: Summary,
    in_play: Indices,
    midway: Floats,
    points: Floats,
) -> Floats:
    """Move the features one at a time, first to last and last to first, and average the steps.

    For quadratic log-odds these are the Shapley values.
    """
    p = len(midway)
    moved = np.zeros((len(in_play) + 1, p), dtype=bool)
    moved[:, in_play] = np.tri(len(in_play) + 1, len(in_play), -1, dtype=bool)
    masks = np.array([moved, moved[-1] & ~moved])
    paths = np.where(masks, points[:, None, None], midway)
    along = log_odds(paths.reshape(-1, p)).reshape(*paths.shape[:3], -1)
    steps = np.zeros((len(points), p, along.shape[-1]))
    steps[:, in_play] = np.diff(along[:, 0] - along[:, 1], axis=1) / 2
    return summary(steps)
