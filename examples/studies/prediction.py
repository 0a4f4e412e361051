"""Held-out log loss and error on real data, beside scikit-learn's linear classifiers."""

import warnings
from contextlib import suppress
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_lda import BayesianLDA, LKJPrior
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import DOCS, publish, save
from examples.studies.short_runs import ShortRunLDA, gather
from examples.studies.tables import CHOSEN_ON, HELD_BACK, NARROW, WIDE, load, spectra, split

SIZES = ["below p", "just above p", "near 3p", "up to 300"]
OURS, BASELINE, TEXTBOOK = "ours", "LDA", "ours, feature axes"


def score(model: object, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> dict:
    proba = model.fit(X[train], y[train]).predict_proba(X[test])
    loss = log_loss(y[test], proba, labels=np.unique(y))
    return {"loss": loss, "error": np.mean(proba.argmax(axis=1) != y[test])}


def logistic() -> object:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def trial(name: str, size: str, seed: int) -> list[dict]:
    X, y = load(name)
    p, classes = X.shape[1], y.max() + 1
    rows = [0.6 * p, p + classes + 1, 3 * p, min(len(y) / 2, 300)][SIZES.index(size)]
    if rows < 2 * classes or rows > 0.75 * len(y) or (p >= 100 and seed >= 5):
        return []
    train, test = split(X, y, rows, seed)
    models = {
        OURS: ShortRunLDA(random_state=seed),
        BASELINE: LinearDiscriminantAnalysis(),
        "Ledoit-Wolf": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
        "logistic": logistic(),
        TEXTBOOK: ShortRunLDA(parameter_prior=LKJPrior(axes="features"), random_state=seed),
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # the peers object to tiny samples
        try:
            results = {label: score(model, X, y, train, test) for label, model in models.items()}
        except NotEnoughDataError:  # a combination that happens to be constant within classes
            return []
    return [{"data": name, "size": size, "model": m, **result} for m, result in results.items()]


def wide_trial(name: str, rows: int, seed: int) -> list[dict]:
    X, y = spectra(550, np.random.default_rng(seed)) if name == "spectra" else load(name)
    train, test = split(X, y, rows, seed)
    holed = X.copy()
    holed[train] = np.where(
        np.random.default_rng(seed).random(X[train].shape) < 0.01, np.nan, X[train]
    )
    ours = BayesianLDA(draws=250, random_state=seed)
    result = {
        "ours, 1% missing": score(ours, holed, y, train, test)["loss"],
        OURS: score(ours, X, y, train, test)["loss"],
        "logistic": score(logistic(), X, y, train, test)["loss"],
        "our mean probability of the truth": ours.predict_proba(X[test])[
            np.arange(len(test)), y[test]
        ].mean(),
    }
    return [{"Table": f"{name}, {X.shape[1]} features", "Rows": rows, **result}]


def report_wide(runs: int) -> None:
    sizes = [(name, rows) for name in WIDE for rows in (60, len(load(name)[1]) * 2 // 3)]
    tasks = [(*size, seed) for size in [*sizes, ("spectra", 50)] for seed in range(runs)]
    table = pd.DataFrame(gather(wide_trial, tasks, 2)).groupby(["Table", "Rows"], sort=False).mean()
    publish("validation.md", "wide", table.map("{:.3f}".format).reset_index())


def trial_with_gaps(name: str, seed: int) -> list[dict]:
    """Half the rows to train on, up to 300, and a fifth of all cells missing."""
    X, y = load(name)
    train, test = split(X, y, min(len(y) / 2, 300), seed)
    X = np.where(np.random.default_rng(seed).random(X.shape) < 0.2, np.nan, X)
    whole, test = train[~np.isnan(X[train]).any(axis=1)], test[:150]
    ways = {
        "using the gaps": (ShortRunLDA(), train),
        "mean imputation": (make_pipeline(SimpleImputer(), ShortRunLDA()), train),
    }
    if np.bincount(y[whole], minlength=y.max() + 1).min() >= 2 and len(whole) > X.shape[1]:
        ways["dropping rows"] = ShortRunLDA(), whole
    results = []
    for way, (model, rows) in ways.items():
        with suppress(NotEnoughDataError):  # so few complete rows may seem to leak the label
            results.append({"data": name, "way": way, **score(model, X, y, rows, test)})
    return results


def relative_loss(trials: pd.DataFrame) -> pd.DataFrame:
    """Our mean log loss on each data set, over each other model's."""
    loss = trials.pivot_table("loss", ["size", "data"], "model", sort=False)
    return loss.rdiv(loss[OURS], axis=0).drop(columns=OURS)


def main(runs: int = 20) -> None:
    names = NARROW
    report_wide(runs // 2)
    trials = pd.DataFrame(gather(trial, product(names, SIZES, range(runs)), 2))
    ratios, tables = relative_loss(trials), {}
    for label, members in {"all": names, "chosen on": CHOSEN_ON, "held back": HELD_BACK}.items():
        logs = np.log(ratios[ratios.index.isin(members, level="data")])
        tables[label] = np.exp(logs.groupby("size").mean()).reindex(SIZES)
    table = pd.concat(tables, names=["Data sets", "Training rows"]).map("{:.2f}".format)
    publish("validation.md", "log-loss", table.reset_index())
    errors = trials.pivot_table("error", "size", "model", sort=False).reindex(SIZES)
    publish(
        "validation.md",
        "errors",
        errors.map("{:.1%}".format).rename_axis("Training rows").reset_index(),
    )
    against_textbook = ratios[TEXTBOOK].unstack("size").reindex(index=names, columns=SIZES)
    by_data = against_textbook.map("{:.2f}".format, na_action="ignore").fillna("")
    publish("validation.md", "by-data", by_data.rename_axis("Table").reset_index())

    gaps = pd.DataFrame(gather(trial_with_gaps, product(names[:-1], range(runs // 2)), 2))
    losses = gaps.pivot_table("loss", "data", "way", sort=False)
    losses = losses.where(gaps.pivot_table("loss", "data", "way", "size") == runs // 2)
    publish(
        "validation.md",
        "gaps",
        losses.map("{:.3f}".format).replace("nan", "too few rows").reset_index(),
    )

    figure, axes = plt.subplots(1, 4, figsize=(11, 5.6), sharey=True, layout="constrained")
    styles = {BASELINE: ("0.4", "s"), "Ledoit-Wolf": ("#D55E00", "^"), "logistic": ("#0072B2", "o")}
    for ax, size in zip(axes, SIZES, strict=True):
        own = ratios.loc[size].reindex(names)
        ax.axvline(1, color="black", linewidth=0.8)
        for peer, (colour, marker) in styles.items():
            ax.scatter(1 / own[peer], range(len(names)), 22, colour, marker=marker, label=peer)
        ax.set(title=size, xscale="log", xlim=(0.25, 100))
        ax.set_xticks([0.5, 1, 2, 5, 20, 100], ["0.5", "1", "2", "5", "20", "100"])
    axes[0].set_yticks(range(len(names)), names)
    axes[0].invert_yaxis()
    axes[-1].legend(frameon=False)
    figure.supxlabel(
        "a peer's log loss over ours (left of the line, the peer wins)", fontsize="medium"
    )
    save(figure, DOCS / "figures", "prediction")
