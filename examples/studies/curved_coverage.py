"""Do the intervals of class covariances, Student tails and the stack cover?"""

import warnings
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import log_softmax

import bayes_lda as bl
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import publish
from examples.studies.real_coverage import PROBES, by_table, formatted, probability_coverage, tasks
from examples.studies.short_runs import gather
from examples.studies.tables import NARROW, load
from examples.studies.worlds import Cell, World

DRAWS = 250
MODELS = {
    "LDA": partial(bl.BayesianLDA, draws=DRAWS),
    "Student": partial(bl.BayesianLDA, tails="student", draws=DRAWS),
    "QDA": partial(bl.BayesianQDA, draws=DRAWS),
    "Student QDA": partial(bl.BayesianQDA, tails="student", draws=DRAWS),
    "QDA 0.5": partial(bl.BayesianQDA, pooling=0.5, draws=DRAWS),
    "stack": partial(bl.BayesianStack, draws=DRAWS),
}
MATCHING = {
    "heavy tails": "Student",
    "unequal covariances": "QDA",
    "heavy and unequal": "Student QDA",
}
SHAPES = [(1, 100), (2, 30), (2, 1000), (10, 100), (10, 1000)]
TABLES = [name for name in NARROW if name != "Tecator"]


def fitted(model: str, X: np.ndarray, y: np.ndarray, seed: int, weights: object = None) -> object:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bl.ConvergenceWarning)  # the runs are short on purpose
        return MODELS[model](random_state=seed).fit(X, y, weights)


def world_trial(flaw: str, p: int, n: int, seed: int, stack: bool = True) -> list[dict]:
    """Intervals against the true log-odds, which are not linear."""
    shares = (0.5, 0.5) if seed % 2 else (0.75, 0.25)
    world = World(Cell(p, n, 2.0, shares, flaw), np.random.default_rng([seed, p, n]))
    X, y = world.sample(n)
    fresh, _ = world.rows(np.full(2, PROBES // 2))
    truth = log_softmax(world.true_log_joint(fresh), axis=1)
    models = {"normal LDA": "LDA", "matching model": MATCHING[flaw]}
    if stack:
        models["stack"] = "stack"
    fits = {label: fitted(model, X, y, seed) for label, model in models.items()}
    result = {label: probability_coverage(fit, fresh, truth) for label, fit in fits.items()}
    if p <= 2:
        result |= _of_boundary(world, fits["matching model"])
    return [{"Classes": flaw, "Size": f"{n:,} x {p}", **result}]


def _of_boundary(world: World, fit: object) -> dict[str, float]:
    """The matching model's simultaneous band, and its cut-offs, within 3 sds of the means."""
    limits = np.transpose([world.means.min(axis=0) - 3, world.means.max(axis=0) + 3])
    band = bl.boundary_band(fit, simultaneous=True, limits=limits, resolution=9)
    grid = np.stack(np.meshgrid(*band.axes, indexing="ij"), axis=-1).reshape(-1, world.cell.p)
    surface = np.diff(world.true_log_joint(grid)).ravel()
    inside = (band.log_odds.lower.ravel() <= surface) & (surface <= band.log_odds.upper.ravel())
    if world.cell.p > 1:
        return {"simultaneous band": float(inside.all())}
    line = np.linspace(*limits[0], 4001)
    crossings = line[1:][np.diff(np.diff(world.true_log_joint(line[:, None]))[:, 0] > 0)]
    held = [
        np.any((cutoff.lower <= crossings) & (crossings <= cutoff.upper))
        for cutoff in bl.boundary_band(fit, limits=limits).cutoffs
    ]
    return {"simultaneous band": float(inside.all()), "cut-offs": np.mean(held) if held else np.nan}


@cache
def class_laws(name: str) -> list:
    """Each class's own moments, with a hundredth of the pooled covariance so none is singular."""
    X, y = load(name)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    covariances = np.array([np.cov(X[y == k].T) for k in np.unique(y)])
    covariances += 0.01 * covariances.mean(axis=0)
    return [
        stats.multivariate_normal(X[y == k].mean(axis=0), stats.Covariance.from_cholesky(factor))
        for k, factor in enumerate(np.linalg.cholesky(covariances))
    ]


def moments_trial(name: str, ratio: int, seed: int) -> list[dict]:
    """Normal rows with each class's real moments, ``ratio`` for each feature in each class."""
    laws, rng = class_laws(name), np.random.default_rng([seed, ratio])

    def rows(size: int) -> np.ndarray:
        return np.vstack([law.rvs(size, random_state=rng) for law in laws])

    size = ratio * laws[0].dim
    fit = fitted("QDA", rows(size), np.repeat(np.arange(len(laws)), size), seed)
    fresh = rows(PROBES // len(laws))
    truth = log_softmax(np.column_stack([law.logpdf(fresh) for law in laws]), axis=1)
    return [{"table": name, "rows": f"{ratio}p", "QDA": probability_coverage(fit, fresh, truth)}]


@cache
def limit_log_proba(name: str, model: str) -> np.ndarray:
    """The model's rule on unlimited rows like the table's, for which each counts 1,000 times."""
    X, y = load(name)
    return fitted(model, X, y, 0, np.full(len(y), 1000)).predict_log_proba(X)


def rows_trial(name: str, n: int, seed: int) -> list[dict]:
    """Rows drawn with replacement; the truth is the rule that the same model gives in the limit."""
    (X, y), rng = load(name), np.random.default_rng([seed, n])
    while np.bincount(y[rows := rng.integers(len(y), size=n)], minlength=y.max() + 1).min() < 2:
        pass
    result = {}
    for model in ("Student", "QDA 0.5", "stack"):
        truth = limit_log_proba(name, model)
        probes = rng.permutation(np.argsort(truth.max(axis=1))[: len(y) // 5])[:PROBES]
        try:
            fit = fitted(model, X[rows], y[rows], seed)
        except NotEnoughDataError:  # a column that happens to be constant within classes
            return []
        result[model] = probability_coverage(fit, X[probes], truth[probes])
    return [{"table": name, "rows": f"{n:,}", **result}]


def noise_trial(model: str, seed: int) -> list[dict]:
    """``loo`` keeps the pooling and weights that all the rows chose. Does that invent signal?"""
    X, y = np.random.default_rng(seed).standard_normal((60, 5)), np.arange(60) % 2
    auc = bl.roc_band(bl.loo(fitted(model, X, y, seed), X, y), draws=400).auc
    return [{"Model": model, "Mean left-out AUC": auc.estimate, "Called signal": auc.lower > 0.5}]


def main(runs: int = 50) -> None:
    cells = [(flaw, *shape, seed) for flaw, shape, seed in product(MATCHING, SHAPES, range(runs))]
    trials = pd.DataFrame(gather(world_trial, [(*cell, cell[-1] < runs // 3) for cell in cells], 2))
    table = trials.groupby(["Classes", "Size"], sort=False).mean()
    table.loc[("**Mean**", ""), :] = table.mean()
    text = table.map("{:.1%}".format, na_action="ignore").fillna("")
    publish("validation.md", "curved-worlds", text.reset_index())

    moments = pd.DataFrame(gather(moments_trial, tasks(TABLES, (3, 10), runs // 5), 2))
    rows = pd.DataFrame(gather(rows_trial, tasks(TABLES, (100, 1000), runs // 8), 2))
    table = by_table(moments, TABLES).join(by_table(rows, TABLES))
    publish("validation.md", "curved-tables", formatted(table))

    trials = pd.DataFrame(gather(noise_trial, product(("LDA", "QDA", "stack"), range(runs)), 2))
    table = trials.groupby("Model", sort=False).mean()
    text = table.map("{:.3f}".format)
    text["Called signal"] = table["Called signal"].map("{:.0%}".format)
    publish("validation.md", "curved-noise", text.reset_index())
