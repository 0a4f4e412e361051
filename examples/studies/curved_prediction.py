"""Held-out log loss of class covariances, Student tails and the stack, on real tables."""

import warnings

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier

from bayes_lda import BayesianLDA, BayesianQDA, BayesianStack
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import publish
from examples.studies.prediction import logistic, score
from examples.studies.real_coverage import Population, tasks
from examples.studies.short_runs import gather
from examples.studies.tables import CHOSEN_ON, HELD_BACK, NARROW, UNSEEN, load, split

SIZES = ("about 4p", "up to 300")
GROUPS = {"all 20": NARROW, "chosen on": CHOSEN_ON, "held back": HELD_BACK, "8 more": UNSEEN}
RATIOS = [
    ("stack", "logistic"),
    ("stack", "forest"),
    ("stack", "LDA"),
    ("QDA", "Ledoit-Wolf QDA"),
    ("QDA", "LDA"),
    ("Student", "LDA"),
]
TAIL_RATIOS = [
    ("normal, spoiled", "normal"),
    ("student, spoiled", "student"),
    ("student, normal rows", "normal, normal rows"),
]
ERROR_SHARE, ERROR_SDS = 0.03, 20


def sized_split(name: str, size: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = load(name)
    few = min(4 * max(X.shape[1], y.max() + 1), 0.6 * len(y))
    return split(X, y, few if size == SIZES[0] else min(len(y) / 2, 300), seed)


def trial(name: str, size: str, seed: int) -> list[dict]:
    models = {
        "stack": BayesianStack(random_state=seed),
        "QDA": BayesianQDA(random_state=seed),
        "Student": BayesianLDA(tails="student", random_state=seed),
        "LDA": BayesianLDA(random_state=seed),
        "logistic": logistic(),
        "forest": RandomForestClassifier(random_state=seed),
        # Its default tolerance is in the data's units, and would refuse half of these tables.
        "Ledoit-Wolf QDA": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage="auto", tol=0),
    }
    rows = (*load(name), *sized_split(name, size, seed))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # the peers object to tiny samples
        try:
            results = {label: score(model, *rows) for label, model in models.items()}
        except (NotEnoughDataError, np.linalg.LinAlgError):  # ours, or the peer's, refusal
            return []
    return [{"table": name, "size": size, "model": m, **result} for m, result in results.items()]


def tails_trial(name: str, size: str, seed: int) -> list[dict]:
    """Both tails on the table's rows, with some of them spoiled, and on normal rows like them."""
    (X, y), rng = load(name), np.random.default_rng([seed, 1])
    train, test = sized_split(name, size, seed)
    count = int(ERROR_SHARE * len(train) + rng.random())  # 3% on average, however few the rows
    errors = ERROR_SDS * X.std(axis=0) * rng.standard_normal((count, X.shape[1]))
    spoiled = X.copy()
    spoiled[rng.choice(train, count, replace=False)] = X.mean(axis=0) + errors
    tables = {"": X, ", spoiled": spoiled, ", normal rows": Population.of(X, y).normal_rows(y, rng)}
    try:
        losses = {
            tails + kind: score(BayesianLDA(tails=tails, random_state=seed), rows, y, train, test)
            for kind, rows in tables.items()
            for tails in ("normal", "student")
        }
    except NotEnoughDataError:
        return []
    return [{"table": name, "size": size, "model": m, **result} for m, result in losses.items()]


def ratios_by_table(trials: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    loss = trials.pivot_table("loss", ["size", "table"], "model", sort=False)
    return pd.DataFrame({f"{ours} / {other}": loss[ours] / loss[other] for ours, other in pairs})


def geometric_means(ratios: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    chosen = ratios[ratios.index.isin(names, level="table")]
    return np.exp(np.log(chosen).groupby("size").mean())


def report(name: str, parts: dict[str, pd.DataFrame], title: str, style: str = "{:.2f}") -> None:
    table = pd.concat(parts, names=[title, "Training rows"]).map(style.format)
    publish("validation.md", name, table.reset_index())


def main(runs: int = 8) -> None:
    trials = pd.DataFrame(gather(trial, tasks(NARROW + UNSEEN, SIZES, runs), 2))
    ratios = ratios_by_table(trials, RATIOS)
    parts = {label: geometric_means(ratios, names) for label, names in GROUPS.items()}
    for label in ("all 20", "8 more"):
        own = ratios[ratios.index.isin(GROUPS[label], level="table")]
        parts[f"worst of {label.removeprefix('all ')}"] = own.groupby("size").max()
    report("curved-loss", parts, "Tables")
    errors = trials.pivot_table("error", ["size", "table"], "model", sort=False)
    parts = {
        label: errors[errors.index.isin(GROUPS[label], level="table")].groupby("size").mean()
        for label in ("all 20", "8 more")
    }
    report("curved-errors", parts, "Tables", "{:.1%}")

    trials = pd.DataFrame(gather(tails_trial, tasks(NARROW, SIZES, runs * 3 // 4), 2))
    ratios = ratios_by_table(trials, TAIL_RATIOS)
    parts = {"all 20": geometric_means(ratios, NARROW), "worst": ratios.groupby("size").max()}
    report("gross-errors", parts, "Tables")
