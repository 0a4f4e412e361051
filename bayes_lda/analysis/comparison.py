"""The plug-in rule beside the posterior."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from bayes_lda.analysis.fits import labelled_rows, parts
from bayes_lda.analysis.scoring import metrics
from bayes_lda.arrays import Floats
from bayes_lda.intervals import quantiles, tails
from bayes_lda.predictive import class_scores
from bayes_lda.printing import Printable, Section, percent
from bayes_lda.rules import LinearScores, Rules


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """How far a plug-in fit and a posterior differ.

    Attributes
    ----------
    coefficients : DataFrame
        For each score and term: the plug-in value, and the posterior's mean and interval.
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
    prob : float
    """

    coefficients: pd.DataFrame
    standardised: pd.DataFrame
    boundaries: pd.DataFrame
    rows: pd.DataFrame
    metrics: pd.DataFrame
    n_rows: int
    prob: float

    def _sections(self) -> list[Section]:
        disagree, undecided = self.rows[["disagree", "undecided"]].sum()
        return [
            f"Coefficients, with {percent(self.prob)} credible intervals",
            self.coefficients,
            "Boundaries: angle in degrees, offset in within-class sds",
            self.boundaries,
            f"Of {self.n_rows:,} rows, the fits disagree on {disagree:,} and the posterior is "
            f"undecided on {undecided:,}",
            self.metrics,
        ]


def compare(plugin: Any, bayes: Any, X: Any, y: Any, *, prob: float = 0.95) -> Comparison:
    """Set a plug-in fit beside a posterior: coefficients, boundaries, doubtful rows and scores.

    Parameters
    ----------
    plugin : PluginLDA
    bayes : BayesianLDA
    X, y
        The rows to score, ideally not those fitted.
    prob : float
    """
    (one, training), (many, _) = parts(plugin), parts(bayes)
    if len(one) > 1 or len(many) == 1:
        raise TypeError("compare takes a PluginLDA first and a BayesianLDA second.")
    classes = training.classes
    if one.scaling.kept_names != many.scaling.kept_names or list(classes) != list(bayes.classes_):
        raise ValueError("The two fits must have the same features and classes.")
    coefficients = _coefficients(one, many, classes.tolist(), tails(prob))
    slopes = coefficients.drop("(intercept)", level="term")
    values, codes = labelled_rows(bayes, X, y)
    logs = {
        name: log_softmax(rules.evaluate(class_scores, values), axis=1)
        for name, rules in {"plugin": one, "bayes": many}.items()
    }
    chosen = {name: classes[log_proba.argmax(axis=1)] for name, log_proba in logs.items()}
    rows = pd.DataFrame({"truth": classes[codes], **chosen})
    rows["agreement"] = many.evaluate(_agreement, values)
    rows["disagree"] = chosen["plugin"] != chosen["bayes"]
    rows["undecided"] = rows["agreement"] < (tails(prob)[1] if len(classes) == 2 else prob)
    if isinstance(X, pd.DataFrame):
        rows.index = X.index
    return Comparison(
        coefficients=coefficients,
        standardised=slopes.mul(np.resize(one.scaling.scale, len(slopes)), axis=0),
        boundaries=_boundaries(one, many, classes.tolist()),
        rows=rows[rows["disagree"] | rows["undecided"]],
        metrics=pd.DataFrame({name: metrics(log_proba, codes) for name, log_proba in logs.items()}),
        n_rows=len(values),
        prob=prob,
    )


def _agreement(rules: LinearScores, X: Floats) -> Floats:
    """The share of draws won by the class that wins most often."""
    scores = rules.scores(X)
    return (scores == scores.max(axis=1, keepdims=True)).mean(axis=2).max(axis=1)


def _coefficients(
    one: Rules, many: Rules, labels: list[Any], levels: tuple[float, float]
) -> pd.DataFrame:
    fixed, draws = (np.dstack(rules.in_user_units()) for rules in (one, many))
    lower, upper = quantiles(np.moveaxis(draws, 0, -1), levels)
    columns = {"plugin": fixed[0], "bayes": draws.mean(axis=0), "lower": lower, "upper": upper}
    terms = [labels[-draws.shape[1] :], [*one.scaling.kept_names, "(intercept)"]]
    index = pd.MultiIndex.from_product(terms, names=["score", "term"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _boundaries(one: Rules, many: Rules, labels: list[Any]) -> pd.DataFrame:
    # The two fits may have different standard units; use the plug-in's.
    shift = (one.scaling.centre - many.scaling.centre) / many.scaling.scale
    coef = many.coef.mean(axis=0)
    posterior = coef * one.scaling.scale / many.scaling.scale, many.intercept.mean(0) + coef @ shift
    table = {}
    for a, b in combinations(range(len(labels)), 2):
        (first, first_offset), (second, second_offset) = (
            _unit_plane(w[b] - w[a], c[b] - c[a])
            for w, c in [(one.coef[0], one.intercept[0]), posterior]
        )
        middle = one.means[0, [a, b]].mean(axis=0)
        on_plugin = middle - (first @ middle + first_offset) * first
        angle = 2 * np.arctan2(np.linalg.norm(first - second), np.linalg.norm(first + second))
        table[labels[a], labels[b]] = np.degrees(angle), -(second @ on_plugin + second_offset)
    index = pd.MultiIndex.from_tuples(table, names=["first", "second"])
    return pd.DataFrame(list(table.values()), index, ["angle", "offset"])


def _unit_plane(normal: Floats, offset: float) -> tuple[Floats, float]:
    length = float(np.linalg.norm(normal)) or np.nan
    return normal / length, offset / length
