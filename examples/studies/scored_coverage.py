"""Do intervals on a classifier's performance cover, however its rows were sampled and scored?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import bayes_lda as bl
from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import publish
from examples.studies.intervals import RATES, REPLICATES
from examples.studies.short_runs import gather
from examples.studies.tables import load

TABLES = [
    *("breast cancer", "Pima", "College", "credit", "two_class"),
    *("spam", "ad_data", "Auto", "skulls", "crabs"),
]
DESIGNS = {  # how rows are drawn, how many rows or groups, and whether they are cross-validated
    "test 60": ("rows", 60, False),
    "test 300": ("rows", 300, False),
    "folds 60": ("rows", 60, True),
    "folds 300": ("rows", 300, True),
    "weights": ("weights", 300, False),
    "15 groups": ("groups", 15, False),
    "60 groups": ("groups", 60, False),
    "folds, 40 groups": ("groups", 40, True),
    "20 sites": ("sites", 20, False),
}
PREVALENCE, TARGET = 0.1, 0.9
_POPULATION = 4000

type Outcome = tuple[str, float]


@dataclass
class Rows:
    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None


def draw_rows(name: str, kind: str, count: int, rng: np.random.Generator) -> Rows:
    """Real rows, with replacement. A group repeats one with noise, and a site two of them."""
    X, y = load(name)
    if kind == "rows":
        chosen = rng.integers(len(y), size=count)
        return Rows(X[chosen], y[chosen])
    if kind == "weights":  # rows high in the first column are up to 7 times likelier
        chances = np.exp(2 * rankdata(X[:, 0]) / len(y))
        chosen = rng.choice(len(y), count, p=chances / chances.sum())
        return Rows(X[chosen], y[chosen], sample_weight=1 / chances[chosen])
    per_group = 2 if kind == "sites" else 1
    subjects = rng.integers(len(y), size=count * per_group)
    repeats = np.repeat(np.arange(len(subjects)), rng.integers(2, 15, len(subjects)))
    noise = 0.3 * X.std(axis=0) * rng.standard_normal((len(repeats), X.shape[1]))
    return Rows(X[subjects[repeats]] + noise, y[subjects[repeats]], groups=repeats // per_group)


def population(name: str, kind: str, rng: np.random.Generator) -> Rows:
    X, y = load(name)
    if kind in ("rows", "weights"):
        return Rows(X, y)
    chosen = np.resize(np.arange(len(y)), max(_POPULATION // len(y), 1) * len(y))
    return Rows(X[chosen] + 0.3 * X.std(axis=0) * rng.standard_normal(X[chosen].shape), y[chosen])


def inside(name: str, interval: Any, truth: Any) -> Iterator[Outcome]:
    lower, upper, truth = np.atleast_1d(interval.lower, interval.upper, truth)
    stated = ~np.isnan(lower + truth) | np.isinf(lower)
    if stated.any():
        yield name, np.mean(((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))[stated])


def at_point(prefix: str, point: bl.OperatingPoint, called: np.ndarray, truth: np.ndarray) -> Any:
    hit, false_alarm = called[truth].mean(), called[~truth].mean()
    share = point.prevalence or truth.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        precision = share * hit / (share * hit + (1 - share) * false_alarm)
        cleared = (1 - share) * (1 - false_alarm)
        truths = [
            ("rates", point.sensitivity, hit),
            ("rates", point.specificity, 1 - false_alarm),
            ("predictive values", point.precision, precision),
            (
                "predictive values",
                point.negative_predictive_value,
                cleared / (cleared + share * (1 - hit)),
            ),
            ("likelihood ratios", point.positive_likelihood_ratio, hit / false_alarm),
            ("likelihood ratios", point.negative_likelihood_ratio, (1 - hit) / (1 - false_alarm)),
        ]
    for name, interval, value in truths:
        yield from inside(f"{prefix}: {name}", interval, value)


def outcomes(scored: list[bl.Scores], fits: list[Any], everyone: Rows) -> Iterator[Outcome]:
    """The truth is the fitted classifiers' performance on the whole population."""
    scores, positive = scored[0], everyone.y.max()
    truth = everyone.y == positive
    log_proba = [fit.predict_log_proba(everyone.X) for fit in fits]
    odds = [own[:, -1] - np.logaddexp.reduce(own[:, :-1], axis=1) for own in log_proba]
    areas = [roc_auc_score(truth, own) for own in odds]
    band = bl.roc_band(scores, positive=positive, draws=REPLICATES)
    yield from inside("AUC", band.auc, areas[0])
    cuts = np.quantile(odds[0][~truth], 1 - band.fpr[RATES])
    curve = np.mean(odds[0][truth] > cuts[:, None], axis=1)
    yield "ROC band", np.mean((band.lower[RATES] <= curve) & (curve <= band.upper[RATES]))
    difference = bl.auc_difference(*scored, positive=positive)
    yield from inside("AUC difference", difference, areas[0] - areas[1])

    for prevalence in (None, PREVALENCE):
        point = bl.operating_point(scores, positive=positive, prevalence=prevalence)
        yield from at_point("stated threshold", point, odds[0] > 0, truth)
    for rate, own, level in [("sensitivity", truth, 1 - TARGET), ("specificity", ~truth, TARGET)]:
        point = bl.operating_point(
            scores, positive=positive, prevalence=PREVALENCE, **{rate: TARGET}
        )
        cut = np.quantile(odds[0][own], level, method="inverted_cdf")
        yield from inside("target: threshold", point.threshold, cut)
        yield from at_point("target, as deployed", point, odds[0] > point.threshold.estimate, truth)
        other = point.specificity if rate == "sensitivity" else point.sensitivity
        met = np.mean(((odds[0] > cut) == truth)[~own])
        yield from inside("target: other rate at the true threshold", other, met)

    table, chosen = bl.confusion(scores), log_proba[0].argmax(axis=1)
    is_class, is_chosen = (own[:, None] == scores.classes for own in (everyone.y, chosen))
    with np.errstate(invalid="ignore"):
        rates = {
            "sensitivity": (is_class & is_chosen).sum(axis=0) / is_class.sum(axis=0),
            "specificity": (~is_class & ~is_chosen).sum(axis=0) / (~is_class).sum(axis=0),
            "precision": (is_class & is_chosen).sum(axis=0) / is_chosen.sum(axis=0),
            "accuracy": np.mean(chosen == everyone.y),
        }
        for rate, value in rates.items():
            yield from inside(f"confusion: {rate}", getattr(table, rate), value)
        bins = bl.calibration(scores, positive=positive, bins=5)
        places = np.minimum(5 * expit(odds[0]), 4).astype(int)
        frequencies = np.bincount(places, truth, 5) / np.bincount(places, minlength=5)
    used = np.minimum(5 * bins.predicted, 4).astype(int)
    yield from inside("calibration", bins.observed, frequencies[used])


def trial(name: str, design: str, seed: int) -> list[dict]:
    kind, count, in_folds = DESIGNS[design]
    rng = np.random.default_rng([seed, count, TABLES.index(name)])
    n_classes, p = load(name)[1].max() + 1, load(name)[0].shape[1]
    select = SelectKBest(k=min(p, 3))
    models = [
        make_pipeline(VarianceThreshold(), select, bl.PluginLDA(shrinkage="auto")),
        bl.PluginLDA(shrinkage=0.5),
    ]
    everyone = population(name, kind, rng)
    while True:
        rows = draw_rows(name, kind, count, rng)
        train = rows if in_folds else draw_rows(name, "rows", 100, rng)
        units = np.arange(len(rows.y)) if rows.groups is None else rows.groups
        fewest = min(len(np.unique(units[rows.y == k])) for k in range(n_classes))
        if fewest < 2 + in_folds or len(np.unique(train.y)) < n_classes:
            continue
        try:
            fits = [clone(model).fit(train.X, train.y) for model in models]
            if in_folds:
                scored = [bl.cross_predict(m, rows.X, rows.y, groups=rows.groups) for m in models]
            else:
                scored = [
                    as_scores(fit, rows.X, rows.y, rows.sample_weight, rows.groups, "choices")
                    for fit in fits
                ]
            break
        except NotEnoughDataError:  # a column that happens to be constant within classes
            continue
    results = outcomes(scored, fits, everyone)
    return [{"table": name, "design": design, "Interval": k, "covered": v} for k, v in results]


def main(runs: int = 60, jobs: int = 2) -> None:
    trials = pd.DataFrame(gather(trial, product(TABLES, DESIGNS, range(runs)), jobs))
    means = trials.pivot_table("covered", "Interval", "design", sort=False)
    by_table = trials.groupby(["Interval", "table"])["covered"].mean()
    means["worst table"] = by_table.groupby("Interval").min()
    publish("validation.md", "scored", means.map("{:.1%}".format).reset_index())
