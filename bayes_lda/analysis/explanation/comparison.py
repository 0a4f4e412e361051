"""The plug-in rule beside the posterior."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.distributed import paired
from bayes_lda.data.units import Units
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.estimators.coefficients import linear_rule
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import quantiles, tails, widened_bounds, widening_note
from bayes_lda.support.printing import Printable, Section, percent


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """How far a plug-in fit and a posterior differ.

    Attributes
    ----------
    coefficients : DataFrame
        For each score and term: the plug-in value, and the posterior's mean and interval.
        This and the next two are empty unless both fits are linear in the same features.
    standardised : DataFrame
        The same without intercepts, for features in within-class sds.
    boundaries : DataFrame
        For each pair of classes, with features in within-class sds: the angle in degrees between
        the plug-in and posterior mean boundaries, and how far the posterior's lies from the
        plug-in's, midway between the classes, towards the second class.
    rows : DataFrame
        The rows that the two classify differently (``disagree``), or where no class wins in
        ``prob`` of the draws (``undecided``).
    metrics : DataFrame
        Error, log loss, Brier score and AUC of both.
    n_rows : int
    prob, widening : float
    caveat : str
        As for an ``Interval``.
    """

    coefficients: pd.DataFrame
    standardised: pd.DataFrame
    boundaries: pd.DataFrame
    rows: pd.DataFrame
    metrics: pd.DataFrame
    n_rows: int
    prob: float
    widening: float
    caveat: str

    def _sections(self) -> list[Section]:
        disagree, undecided = self.rows[["disagree", "undecided"]].sum()
        note = widening_note(self.widening) + self.caveat
        linear: list[Section] = [
            f"Coefficients, with {percent(self.prob)} credible intervals{note}",
            self.coefficients,
            "Boundaries: angle in degrees, offset in within-class sds",
            self.boundaries,
        ]
        return [
            *([] if self.coefficients.empty else linear),
            f"Of {self.n_rows:,} rows, the fits disagree on {disagree:,} and the posterior is "
            f"undecided on {undecided:,}",
            self.metrics,
        ]


def compare(plugin: Any, bayes: Any, X: Any, y: Any, *, prob: float = 0.95) -> Comparison:
    """Set a plug-in fit beside a posterior: coefficients, boundaries, doubtful rows and scores.

    Parameters
    ----------
    plugin : PluginLDA or PluginQDA
    bayes : BayesianLDA, BayesianQDA or BayesianStack
        Either may be the end of a pipeline or search.
    X, y
        The rows to score, ideally not those fitted.
    prob : float

    Returns
    -------
    Comparison

    Examples
    --------
    >>> list(bl.compare(bl.PluginLDA().fit(X, y), fit, X, y).metrics)
    ['plugin', 'bayes']
    """
    first, second = Fitted.of(plugin), Fitted.of(bayes)
    one, many = first.fit, second.fit
    if one.draws.is_posterior or not many.draws.is_posterior:
        raise TypeError(
            "compare takes a plug-in fit, such as a PluginLDA, first and a posterior second."
        )
    classes = one.training.classes
    same_features = one.training.names == many.training.names
    has_steps = bool(first.steps or second.steps)
    if not (same_features or has_steps) or list(classes) != list(many.training.classes):
        raise ValueError("The two fits must have the same features and classes.")
    X, y, _ = paired(X, y)
    values = second.read(X)
    if has_steps:
        same_features = same_features and np.array_equal(first.read(X), values, equal_nan=True)
    coefficients, standardised, boundaries = (pd.DataFrame() for _ in range(3))
    if same_features and all(isinstance(fit.draws, LinearDraws) for fit in (one, many)):
        coefficients = _coefficients(one, many, classes.tolist(), prob)
        slopes = coefficients.drop("(intercept)", level="term")
        standardised = slopes.mul(np.resize(one.training.units.scale, len(slopes)), axis=0)
        boundaries = _boundaries(one, many, classes.tolist())
    scores = {
        name: as_scores(estimator, X, y, None, None, "choices")
        for name, estimator in {"plugin": plugin, "bayes": bayes}.items()
    }
    chosen = {name: own.predicted for name, own in scores.items()}
    scored = scores["bayes"]
    rows = pd.DataFrame({"truth": scored.classes[scored.codes], **chosen}, scored.index)
    agreement = partial(_agreement, widening=many.estimate.widening)
    rows["agreement"] = many.evaluate(agreement, values, many.for_quantiles)
    rows["disagree"] = chosen["plugin"] != chosen["bayes"]
    rows["undecided"] = rows["agreement"] < (tails(prob)[1] if len(classes) == 2 else prob)
    return Comparison(
        coefficients=coefficients,
        standardised=standardised,
        boundaries=boundaries,
        rows=rows[rows["disagree"] | rows["undecided"]],
        metrics=pd.DataFrame({name: own.metrics for name, own in scores.items()}),
        n_rows=len(values),
        prob=prob,
        widening=many.estimate.widening,
        caveat=second.caveat,
    )


def _agreement(scorer: Scorer, X: Floats, widening: float) -> Floats:
    """The share of draws, once widened, won by the class that wins most often."""
    if scorer.n_classes == 2:
        log_odds = scorer.log_odds(X).astype(np.float32)
        tipping_point = (1 - 1 / widening) * quantiles(log_odds, (0.5,))[0]
        second_wins = (log_odds > tipping_point[:, None]).mean(axis=1)
        return np.maximum(second_wins, 1 - second_wins)
    scores = scorer.scores(X)
    scores -= (1 - 1 / widening) * scores.mean(axis=2, keepdims=True)
    return (scores == scores.max(axis=1, keepdims=True)).mean(axis=2).max(axis=1)


def _coefficients(one: Fit, many: Fit, labels: list[Any], prob: float) -> pd.DataFrame:
    fixed, draws = (
        np.dstack([rule.coef, rule.intercept]) for rule in map(linear_rule, (one, many))
    )
    lower, upper = widened_bounds(np.moveaxis(draws, 0, -1), prob, many.estimate.widening)
    columns = {"plugin": fixed[0], "bayes": draws.mean(axis=0), "lower": lower, "upper": upper}
    terms = [labels[-draws.shape[1] :], [*one.training.names, "(intercept)"]]
    index = pd.MultiIndex.from_product(terms, names=["score", "term"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _boundaries(one: Fit, many: Fit, labels: list[Any]) -> pd.DataFrame:
    means, table = one.draws.means[0], {}
    plugin, posterior = (_mean_scores(fit, one.training.units) for fit in (one, many))
    for a, b in combinations(range(len(labels)), 2):
        first, first_offset = _unit_plane(plugin[b] - plugin[a])
        second, second_offset = _unit_plane(posterior[b] - posterior[a])
        middle = (means[a] + means[b]) / 2
        on_plugin = middle - (first @ middle + first_offset) * first
        angle = 2 * np.arctan2(np.linalg.norm(first - second), np.linalg.norm(first + second))
        table[labels[a], labels[b]] = np.degrees(angle), -(second @ on_plugin + second_offset)
    index = pd.MultiIndex.from_tuples(table, names=["first", "second"])
    return pd.DataFrame(list(table.values()), index, ["angle", "offset"])


def _mean_scores(fit: Fit, units: Units) -> Floats:
    """(classes, features + 1): mean coefficients, then intercepts, in another fit's units."""
    rule = linear_rule(fit)
    coef = rule.coef.mean(axis=0)
    offset = rule.offset.mean(axis=0) + coef @ (units.centre - rule.units.centre)
    scores = np.column_stack([coef * units.scale, offset])
    return scores if len(scores) > 1 else np.vstack([np.zeros_like(scores), scores])


def _unit_plane(score: Floats) -> tuple[Floats, float]:
    length = float(np.linalg.norm(score[:-1])) or np.nan
    return score[:-1] / length, score[-1] / length
