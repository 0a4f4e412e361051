"""How often does each nominal 95% interval hold the truth?"""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bayes_lda import PluginLDA
from examples.common import DOCS, publish, save
from examples.studies.intervals import of_canonical, of_classifier, of_parameters
from examples.studies.short_runs import ShortRunLDA, gather
from examples.studies.worlds import Cell, World

BALANCED, RARE, THREE = (0.5, 0.5), (0.95, 0.05), (0.5, 0.3, 0.2)
CELLS = [
    Cell(p, max(ratio * p, 6), distance, shares)
    for p, ratio, distance, shares in product(
        (1, 2, 10, 30), (3, 10, 100), (0, 1.5, 3.5), (BALANCED, RARE)
    )
]
CELLS += [Cell(p, ratio * p, d, THREE) for p, ratio, d in product((2, 10), (10, 100), (1.5, 3.5))]
CELLS += [
    Cell(10, n, 2, BALANCED, flaw)
    for flaw, n in product(("heavy tails", "unequal covariances"), (100, 1000))
]
DESIGN = ["flaw", "p", "n", "distance", "shares"]
COUNTS = [
    "canonical intervals printed",
    "AUC above chance",
    "left-out AUC above chance",
    "widening",
]


def trial(cell: Cell, seed: int) -> list[dict]:
    world = World(cell, np.random.default_rng([seed, cell.p, cell.n, int(10 * cell.distance)]))
    X, y = world.sample(cell.n)
    # Insisting on two rare rows in a tiny sample distorts its proportions, so they are given.
    priors = cell.shares if cell.n * min(cell.shares) < 3 else None
    fit = ShortRunLDA(priors, random_state=seed).fit(X, y)
    outcomes = list(of_parameters(world, fit))
    if cell.flaw == "none":
        outcomes += of_canonical(world, fit)
    if len(cell.shares) == 2:
        outcomes += of_classifier(world, fit, None, None)
        # A posterior's leave-one-out refits many rows once features are many.
        left_out = fit if cell.p <= 2 and cell.n >= 20 else PluginLDA(priors).fit(X, y)
        outcomes += of_classifier(world, left_out, X, y)
    design = {name: getattr(cell, name) for name in DESIGN}
    design["shares"] = ":".join(f"{100 * share:.0f}" for share in cell.shares)
    return [design | {"interval": name, "covered": c, "width": w} for name, c, w in outcomes]


def by_cell(cells: list[Cell], runs: int, jobs: int) -> pd.DataFrame:
    """Coverage, its standard error and the median width, for each design and interval."""
    trials = pd.DataFrame(gather(trial, product(cells, range(runs)), jobs))
    return (
        trials.groupby(["interval", *DESIGN], sort=False)
        .agg(
            runs=("covered", "size"),
            coverage=("covered", "mean"),
            error=("covered", "sem"),
            width=("width", "median"),
        )
        .reset_index()
    )


def summarise(cells: pd.DataFrame) -> pd.Series:
    coverage, signal = cells["coverage"], cells["distance"] > 0
    clearly_low = coverage + 2 * cells["error"] < 0.9
    return pd.Series(
        {
            "Cells": len(cells),
            "Mean": f"{coverage.mean():.1%}",
            "Lowest": f"{coverage.min():.0%}",
            "Under 90% (by 2 SE)": f"{(coverage < 0.9).sum()} ({clearly_low.sum()})",
            "Over 99% with signal": (coverage[signal] > 0.99).sum(),
            "Median width": f"{cells['width'].median():.2f}".replace("nan", ""),
        }
    )


def report(cells: pd.DataFrame, runs: int) -> None:
    sound, counts = cells["flaw"] == "none", cells["interval"].isin(COUNTS)
    # An interval printed in few of a cell's runs has no coverage there worth stating.
    main = cells[sound & ~counts & (cells["runs"] >= runs / 4)]
    summary = main.groupby("interval", sort=False).apply(summarise)
    publish("validation.md", "coverage", summary.rename_axis("Interval").reset_index())

    widening = cells["interval"] == "widening"
    noise = cells[counts & ~widening & (cells["distance"] == 0)].groupby("interval")["coverage"]
    alarms = noise.agg(["mean", "max"]).map("{:.1%}".format).reset_index()
    publish(
        "validation.md", "noise", alarms.set_axis(["On pure noise", "Mean", "Worst cell"], axis=1)
    )

    factors = cells[sound & widening].groupby("p")["coverage"].agg(["mean", "max"])
    factors = factors.map("{:.3f}".format).reset_index()
    titles = ["Features", "Mean `widening_`", "In the worst cell"]
    publish("validation.md", "widening", factors.set_axis(titles, axis=1))

    shown = ["probability and log-odds", "AUC", "ROC band", "sensitivity", "left-out AUC"]
    flawed = cells[~sound].pivot(index=["flaw", "n"], columns="interval", values="coverage")
    publish("validation.md", "flaws", flawed[shown].map("{:.0%}".format).reset_index())

    figure, ax = plt.subplots(figsize=(8, 7.5), layout="constrained")
    ax.axvspan(90, 99, color="0.92", label="90% to 99%")
    rows = main["interval"].map({name: i for i, name in enumerate(summary.index)})
    rows = rows + np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
    for label, chosen, style in [
        ("a cell with signal", main["distance"] > 0, {"color": "#0072B2", "marker": "o"}),
        ("a cell of pure noise", main["distance"] == 0, {"color": "#D55E00", "marker": "x"}),
    ]:
        ax.scatter(
            100 * main["coverage"][chosen], rows[chosen], 10, label=label, linewidths=0.7, **style
        )
    ax.set_yticks(range(len(summary)), summary.index, fontsize="small")
    ax.set(xlabel="coverage of a nominal 95% interval (%)", ylim=(len(summary) - 0.5, -0.5))
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    save(figure, DOCS / "figures", "coverage")


def main(runs: int = 100) -> None:
    cells = by_cell(CELLS, runs, 2)
    cells.to_csv(DOCS / "coverage.csv", index=False, float_format="%.3f")
    report(cells, runs)
