"""Do the bands cover on real tables: with their moments, and with their very rows?"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from bayes_lda import BayesianLDA, LKJPrior
from bayes_lda.data.validation import NotEnoughDataError
from examples.common import publish
from examples.studies.short_runs import ShortRunLDA, gather
from examples.studies.tables import CHOSEN_ON, NARROW, load

PROBES = 60


@dataclass(frozen=True)
class Population:
    """A table's own LDA rule: its class shares, means, and a root of its pooled covariance."""

    shares: np.ndarray
    means: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Population":
        means = pd.DataFrame(X).groupby(y).mean().to_numpy()
        return cls(np.bincount(y) / len(y), means, np.linalg.qr(X - means[y], "r") / len(y) ** 0.5)

    def normal_rows(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.means[y] + rng.standard_normal((len(y), len(self.root))) @ self.root

    def log_proba(self, X: np.ndarray) -> np.ndarray:
        white = (X[:, None] - self.means) @ np.linalg.inv(self.root)
        return log_softmax(np.log(self.shares) - np.square(white).sum(axis=2) / 2, axis=1)


def share_inside(lower: np.ndarray, upper: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((lower <= truth) & (truth <= upper)))


def probability_coverage(fit: BayesianLDA, X: np.ndarray, log_proba: np.ndarray) -> float:
    """Of each row's second likeliest class, whose probability keeps its digits."""
    interval = fit.predict_proba_interval(X)
    cells = np.arange(len(X)), np.argsort(log_proba, axis=1)[:, -2]
    return share_inside(interval.lower[cells], interval.upper[cells], np.exp(log_proba[cells]))


def moments_trial(name: str, ratio: int, seed: int, axes: str = "", gaps: float = 0) -> list[dict]:
    """Normal rows with the table's moments, ``ratio`` for each feature."""
    population, rng = Population.of(*load(name)), np.random.default_rng([seed, ratio])
    n_classes, p = population.means.shape
    n = max(ratio * p, 2 * n_classes + 2)
    counts = rng.multinomial(n, population.shares)
    while counts.min() < 2:
        counts[[counts.argmax(), counts.argmin()]] += [-1, 1]
    y = np.repeat(np.arange(n_classes), counts)
    # Insisting on two rows of a rare class distorts the proportions, so they are then given.
    priors = population.shares if n * population.shares.min() < 3 else None
    X = population.normal_rows(y, rng)
    fresh = population.normal_rows(np.arange(PROBES) % n_classes, rng)
    X[rng.random(X.shape) < gaps] = np.nan
    fit = ShortRunLDA(priors, LKJPrior(axes=axes) if axes else None, random_state=seed).fit(X, y)

    result = {"log-odds": probability_coverage(fit, fresh, population.log_proba(fresh))}
    kept, drawn = fit.fit_.training.units.kept, fit.fit_.draws.variables()
    truths = {
        "means": ("mu", population.means),
        "sds": ("sigma", np.linalg.norm(population.root, axis=0)),
    }
    for label, (variable, truth) in truths.items():
        if variable in drawn:
            bounds = np.quantile(drawn[variable][1], [0.025, 0.975], axis=0)
            result[label] = share_inside(*bounds, truth[..., kept])
    return [{"table": name, "rows": f"{ratio}p", "widening": fit.widening_, **result}]


def rows_trial(name: str, n: int, seed: int) -> list[dict]:
    """Rows drawn with replacement; the truth is the rule that all the table's rows give."""
    (X, y), rng = load(name), np.random.default_rng([seed, n])
    log_proba = Population.of(X, y).log_proba(X)
    nearest = np.argsort(log_proba.max(axis=1))[: len(y) // 5]
    probes = rng.permutation(nearest)[:PROBES]
    while True:
        rows = rng.integers(len(y), size=n)
        if np.bincount(y[rows], minlength=y.max() + 1).min() >= 2:
            try:
                fit = ShortRunLDA(random_state=seed).fit(X[rows], y[rows])
                break
            except NotEnoughDataError:  # a column that happens to be constant within classes
                pass
    widened = probability_coverage(fit, X[probes], log_proba[probes])
    widening = fit.widening_
    plain = probability_coverage(fit.unwidened(), X[probes], log_proba[probes])
    return [
        {"table": name, "rows": f"{n:,}", "band": widened, "unwidened": plain, "widening": widening}
    ]


def by_table(trials: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Each table's mean results, with a column for each result and size."""
    cells = trials.groupby(["table", "rows"], sort=False).mean().unstack(sort=False)
    return cells.reindex(names).set_axis([f"{a}, {b}" for a, b in cells.columns], axis=1)


def formatted(cells: pd.DataFrame, summarise: bool = True) -> pd.DataFrame:
    if summarise:
        chosen = cells.index.isin(CHOSEN_ON)
        summaries = {
            "**Mean**": cells.mean(),
            "Mean, chosen on": cells[chosen].mean(),
            "Mean, held back": cells[~chosen].mean(),
            "**Lowest**": cells.min(),
        }
        cells = pd.concat([cells, pd.DataFrame(summaries).T])
    styles = {name: "{:.2f}" if "widening" in name else "{:.1%}" for name in cells}
    text = cells.apply(lambda column: column.map(styles[column.name].format, na_action="ignore"))
    return text.fillna("").rename_axis("Table").reset_index()


def tasks(names: list[str], sizes: tuple, runs: int, *options: object) -> list[tuple]:
    """Fewer runs for a table of many features, whose every run holds more intervals."""
    return [
        (name, size, seed, *options)
        for name, size in product(names, sizes)
        for seed in range(runs // 5 if load(name)[0].shape[1] >= 100 else runs)
    ]


def main(runs: int = 150) -> None:
    trials = pd.DataFrame(gather(moments_trial, tasks(NARROW, (3, 10), runs), 2))
    publish("validation.md", "real-moments", formatted(by_table(trials, NARROW)))

    trials = pd.DataFrame(gather(rows_trial, tasks(NARROW, (100, 1000), runs), 2))
    publish("validation.md", "real-rows", formatted(by_table(trials, NARROW)))

    correlated = ["breast cancer", "crabs", "Tecator / 4"]
    trials = pd.DataFrame(
        gather(moments_trial, tasks(correlated, (3, 10), runs // 3, "features"), 2)
    )
    textbook = by_table(trials.drop(columns="widening"), correlated)
    publish("validation.md", "feature-axes", formatted(textbook, summarise=False))

    wide = []
    for gaps in (0, 0.02, 0.1):
        trials = pd.DataFrame(
            gather(moments_trial, tasks(["ad_data"], (1, 3, 10), runs, "", gaps), 2)
        )
        wide.append(trials.drop(columns="widening").assign(table=f"ad_data, {gaps:.0%} missing"))
    trials = pd.concat(wide)
    publish(
        "validation.md", "conjugate", formatted(by_table(trials, trials["table"].unique()), False)
    )
