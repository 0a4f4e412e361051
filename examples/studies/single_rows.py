"""Do the intervals on one row's evidence cover, and is typicality uniform from few rows?"""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

import bayes_lda as bl
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import publish
from examples.studies.real_coverage import Population, share_inside
from examples.studies.short_runs import ShortRunLDA, gather
from examples.studies.tables import NARROW, WIDE, load, split
from examples.studies.worlds import Cell, World

PROBES = 12
SCARCE = ("Pima", "College", "breast cancer")


def covered(interval: bl.Interval, truth: np.ndarray) -> float:
    """Leaving out the missing cells, whose parts are zero for certain."""
    open_ = interval.lower < interval.upper
    return share_inside(interval.lower[open_], interval.upper[open_], truth[open_])


def resampled_fit(name: str, n: int, rng: np.random.Generator, make: Callable) -> object:
    X, y = load(name)
    while True:
        rows = rng.integers(len(y), size=n)
        if np.bincount(y[rows], minlength=y.max() + 1).min() >= 2:
            try:
                return make().fit(X[rows], y[rows])
            except NotEnoughDataError:  # a column that happens to be constant within classes
                pass


def rows_trial(name: str, n: int, seed: int) -> list[dict]:
    """The truth is the whole table's own linear rule, for the cells that each row shows."""
    (X, y), rng = load(name), np.random.default_rng([seed, n])
    fit = resampled_fit(name, n, rng, lambda: ShortRunLDA(random_state=seed))
    population = Population.of(X, y)
    first, second = rng.permutation(y.max() + 1)[:2]
    probes = rng.permutation(X[(y == first) | (y == second)])[:PROBES].copy()
    probes[::3, rng.integers(X.shape[1])] = np.nan

    shift = population.means[first] - population.means[second]
    slopes = np.zeros_like(probes)
    for own, seen in zip(slopes, ~np.isnan(probes), strict=True):
        inverse_root = np.linalg.pinv(population.root[:, seen])
        own[seen] = inverse_root @ (inverse_root.T @ shift[seen])
    offsets = np.nan_to_num(probes - population.means[[first, second]].mean(axis=0))
    log_ratios = np.vecdot(slopes, offsets)
    prior = np.log(population.shares[first] / population.shares[second])
    parts = slopes * np.nan_to_num(probes - fit.means_[[first, second]].mean(axis=0))

    why = bl.explain(fit, probes, first, second)
    with np.errstate(over="ignore"):
        ratios = np.exp(log_ratios)
    results = {
        "`likelihood_ratio`": covered(bl.likelihood_ratio(fit, probes, first, second), ratios),
        "`explain`: parts": covered(why.parts, parts[:, fit.fit_.training.units.kept]),
        "`explain`: baseline": covered(why.baseline, prior + log_ratios - parts.sum(axis=1)),
        "`explain`: log-odds": covered(why.log_odds, prior + log_ratios),
    }
    return _records(results, name, n)


def pipeline_trial(name: str, n: int, seed: int) -> list[dict]:
    """The truth is the whole table's linear rule after the steps, as the sample fitted them."""
    (X, y), rng = load(name), np.random.default_rng([seed, n])
    steps = {
        "powers": lambda: [StandardScaler(), PowerTransformer()],
        "selection": lambda: [SelectKBest(k=2)],
    }
    results = {}
    for kind, make in steps.items():
        fit = resampled_fit(name, n, rng, lambda: make_pipeline(*make(), ShortRunLDA()))  # noqa: B023
        band = bl.boundary_band(fit, X=X, resolution=5)
        grid = band.log_odds.to_frame().reset_index()
        points = pd.DataFrame(0.0, grid.index, [f"x{j}" for j in range(X.shape[1])])
        points = points.assign(**band.view.held, **grid[band.view.names]).to_numpy()
        log_proba = Population.of(fit[:-1].transform(X), y).log_proba(fit[:-1].transform(points))
        truth = log_proba[:, 1] - log_proba[:, 0]
        results[f"`boundary_band` after {kind}"] = share_inside(grid["lower"], grid["upper"], truth)
    return _records(results, name, n)


def lucky_trial(n: int, seed: int) -> list[dict]:
    """Five features of 500 are selected, and none tells the classes apart."""
    X, y = np.random.default_rng([seed, n]).standard_normal((n + PROBES, 500)), np.arange(n) % 2
    fit = make_pipeline(SelectKBest(k=5), ShortRunLDA(random_state=seed)).fit(X[:n], y)
    share = covered(bl.likelihood_ratio(fit, X[n:], 1, 0), np.ones(PROBES))
    return _records({"`likelihood_ratio` after selection from noise": share}, "noise", n)


def curved_trial(flaw: str, n: int, seed: int) -> list[dict]:
    """Simulated classes, under the model that matches them."""
    world = World(Cell(3, n, 2, (0.5, 0.5), flaw), np.random.default_rng([seed, n]))
    settings = {"pooling": 1.0, "tails": "student"} if "heavy" in flaw else {"pooling": 0.0}
    fit = bl.BayesianQDA(**settings, draws=250, random_state=seed).fit(*world.sample(n))
    probes = world.sample(PROBES)[0]

    def log_odds(moved: np.ndarray) -> np.ndarray:
        return np.diff(world.true_log_joint(np.where(moved, probes, fit.means_.mean(axis=0))))[:, 0]

    j = np.arange(3)
    steps = [log_odds(j <= i) - log_odds(j < i) + log_odds(j >= i) - log_odds(j > i) for i in j]
    ratios = bl.likelihood_ratio(fit, probes, 1, 0)
    results = {
        "`likelihood_ratio`, curved": covered(ratios, np.exp(log_odds(j >= 0))),
        "`explain`: parts, curved": covered(bl.explain(fit, probes).parts, np.transpose(steps) / 2),
    }
    return _records(results, flaw, n)


def _records(results: dict[str, float], table: str, n: int) -> list[dict]:
    return [{"Interval": k, "table": table, "rows": n, "covered": v} for k, v in results.items()]


def wide_trial(name: str, seed: int) -> list[dict]:
    """How many new members of a class are flagged as unlike it, from 60 training rows."""
    (X, y), rng = load(name), np.random.default_rng(seed)
    train, test = split(X, y, 60, seed)
    result = {"Table": name}
    for kind, rows in {"normal": Population.of(X, y).normal_rows(y, rng), "real": X}.items():
        fit = bl.PluginLDA(shrinkage="auto").fit(rows[train], y[train])
        shares = bl.class_distances(fit, rows[test]).typicality.to_numpy()
        own = shares[np.arange(len(test)), y[test]]
        result |= {f"{kind} rows, under {level}": np.mean(own < level) for level in (0.01, 0.05)}
    return [result]


def scarce_trial(name: str, seed: int) -> list[dict]:
    """The same for normal rows, three for each feature, under the models that draw a covariance."""
    (X, y), rng = load(name), np.random.default_rng(seed)
    rows = Population.of(X, y).normal_rows(y, rng)
    train, test = split(X, y, 3 * X.shape[1], seed)
    models = {
        "LDA": bl.BayesianLDA(draws=250),
        "Student": bl.BayesianLDA(tails="student", draws=250),
        "QDA": bl.BayesianQDA(0.5, draws=250),
        "Student QDA": bl.BayesianQDA(0.5, "student", draws=250),
        "Stack": bl.BayesianStack(draws=250),
    }
    result = {"Table": f"{name}, {len(train)} x {X.shape[1]}"}
    for label, model in models.items():
        fit = model.set_params(random_state=seed).fit(rows[train], y[train])
        shares = bl.class_distances(fit, rows[test]).typicality.to_numpy()
        result[label] = np.mean(shares[np.arange(len(test)), y[test]] < 0.01)
    return [result]


def main(runs: int = 80, jobs: int = 2) -> None:
    sizes = (100, 1000)
    two_classes = ["Pima", "breast cancer", "College", "two_class", "credit"]
    trials = gather(rows_trial, product(NARROW[:-1], sizes, range(runs)), jobs)
    trials += gather(pipeline_trial, product(two_classes, sizes, range(runs)), jobs)
    trials += gather(lucky_trial, product(sizes, range(runs)), jobs)
    flaws = ("heavy tails", "unequal covariances")
    trials += gather(curved_trial, product(flaws, sizes, range(runs)), jobs)
    cells = (
        pd.DataFrame(trials).groupby(["Interval", "rows", "table"], sort=False)["covered"].mean()
    )
    table = cells.groupby(["Interval", "rows"], sort=False).agg(["mean", "min"]).unstack(sort=False)
    kinds = {"mean": "Mean", "min": "Worst table"}
    table.columns = [f"{kinds[kind]}, {n:,} rows" for kind, n in table.columns]
    publish("validation.md", "single-rows", table.map("{:.1%}".format).reset_index())

    for name, trial, tasks in [
        ("wide-typicality", wide_trial, product(WIDE, range(runs // 2))),
        ("scarce-typicality", scarce_trial, product(SCARCE, range(runs // 8))),
    ]:
        flagged = pd.DataFrame(gather(trial, tasks, jobs)).groupby("Table", sort=False).mean()
        publish("validation.md", name, flagged.map("{:.1%}".format).reset_index())
