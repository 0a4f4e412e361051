"""Simulation-based calibration: is the truth's rank among the posterior draws uniform?"""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import gammaln

from bayes_lda import BayesianQDA, LKJPrior
from bayes_lda.data.completion import complete
from bayes_lda.data.reduction import Needs, tabulate
from bayes_lda.data.relations import Relations
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
from bayes_lda.inference.gibbs.curved import CurvedSampler
from bayes_lda.inference.gibbs.linear import LinearSampler
from bayes_lda.model.parts import CovariancePrior, Model
from bayes_lda.model.scaling import exchangeable_means
from examples.common import DOCS, publish, save
from examples.studies.short_runs import gather

P, ETA, DRAWS, BINS = 4, 2.0, 32, 11
AXES = np.linalg.qr(np.cos(np.arange(P * P).reshape(P, P) ** 2))[0] * [1.7, 0.9, 0.4, 0.1]
SHAPE, RATE = np.array([0.5, 0.5, 1.5, 3]), np.array([1.5, 0.5, 0.25, 2])
SETTINGS = {
    "3 rows": ((2, 1), 0.0),
    "12 rows": ((8, 4), 0.0),
    "500 rows, 3 classes": ((400, 50, 50), 0.0),
    "24 rows, 20% missing": ((14, 10), 0.2),
}
MODELS = {  # the class covariances' degrees of freedom, and whether the tails are Student
    "LDA": (None, False),
    "Student": (None, True),
    "QDA": (12.0, False),
    "Student QDA": (12.0, True),
}
QUANTITIES = ["mean", "sd", "correlation", "coef", "log likelihood", "degrees"]
FAULTY = "gibbs, planted fault"


type Parameters = tuple[np.ndarray, np.ndarray, np.ndarray | None]
"""Draws of the means, of the covariances (draws, classes or 1, P, P), and of any degrees."""


def draw_truth(counts: np.ndarray, model: str, rng: np.random.Generator) -> Parameters:
    """The default prior with its axes and scales fixed, drawn without the package's code."""
    class_dof, student = MODELS[model]
    scatter = stats.wishart(2 * ETA + P - 1, np.eye(P)).rvs(random_state=rng)
    sds = np.sqrt(rng.gamma(SHAPE, 1 / RATE) / np.diag(scatter))
    offsets = np.sqrt(3 / P / rng.exponential()) * rng.standard_normal((len(counts), P))
    means = 10 * rng.standard_normal(P) + offsets - counts @ offsets / counts.sum()
    covariances = (AXES @ (scatter * np.outer(sds, sds)) @ AXES.T)[None]
    if class_dof:
        law = stats.invwishart(class_dof, class_dof * covariances[0])
        covariances = law.rvs(len(counts), random_state=rng)
    degrees = 1 / rng.uniform(1 / 200, 1 / 3, 1) if student else None
    return (means @ AXES.T)[None], covariances[None], degrees


def draw_rows(truth: Parameters, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    (means,), (covariances,), degrees = truth
    factors = np.linalg.cholesky(covariances)[y % len(covariances)]
    noise = np.matvec(factors, rng.standard_normal((len(y), P)))
    if degrees is not None:
        noise /= np.sqrt(rng.chisquare(degrees, (len(y), 1)) / degrees)
    return means[y] + noise


def draw_posterior(
    sampler: str, name: str, X: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> Parameters:
    """Nearly independent draws, with nothing scaled to the sample."""
    table = tabulate(X, y, needs=Needs(all_rows=True, by_class=True))
    units = Units(P, np.arange(P), np.zeros(P), np.ones(P))
    no_relations = Relations.among(table, [], np.empty(0, dtype=int))
    training = Training(table, units, complete(table), None, no_relations, None)
    covariance = CovariancePrior(ETA, SHAPE, RATE, AXES, np.linalg.inv(AXES))
    means = exchangeable_means(table.class_sizes, np.ones(P))
    model = Model(means, covariance, LKJPrior(), *MODELS[name])
    if sampler == "nuts":
        from bayes_lda.inference.nuts import sample_nuts

        settings = {"chains": 1, "tune": 400, "draws": 10 * DRAWS, "target_accept": 0.95}
        settings["seed"] = rng.integers(2**63)
        pi = np.ones((10 * DRAWS, len(table.classes)))
        draws = sample_nuts(training, model, settings, pi)[0].thinned(DRAWS)
    else:
        walkers = LinearSampler if model.is_linear else CurvedSampler
        gibbs = walkers(training, model, 8, DRAWS // 8, rng)
        if sampler == FAULTY:
            gibbs.data = replace(gibbs.data, n=gibbs.data.n + 2)  # as if the means cost no rows
        draws = gibbs.run(thin=4, pi=np.ones((DRAWS, 1)))
    return draws.mu, draws.Sigma.reshape(DRAWS, -1, P, P), getattr(draws, "degrees", None)


def quantities(parameters: Parameters, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    means, covariances, degrees = parameters
    seen = ~np.isnan(X)
    own = covariances[:, y % covariances.shape[1]]
    blocks = np.where(seen[:, None] & seen[..., None], own, np.eye(P))
    residuals = np.nan_to_num(X - means[:, y])
    squares = np.vecdot(residuals, np.linalg.solve(blocks, residuals[..., None])[..., 0])
    misfit = squares / 2
    if degrees is not None:
        half, halved_size = degrees[:, None] / 2, seen.sum(axis=1) / 2
        misfit = (half + halved_size) * np.log1p(misfit / half) + halved_size * np.log(half)
        misfit -= gammaln(half + halved_size) - gammaln(half)
    log_likelihood = -(misfit + np.linalg.slogdet(blocks)[1] / 2).sum(axis=1)
    last = covariances[:, -1]
    sds = np.sqrt(last.diagonal(axis1=1, axis2=2))
    coef = np.linalg.solve(last, np.diff(means, axis=1).mT)
    correlation = last[:, 0, 1] / sds[:, 0] / sds[:, 1]
    values = [means[:, 1, 0], sds[:, 3], correlation, coef[:, 2, 0], log_likelihood]
    return np.array(values if degrees is None else [*values, degrees])


def ranks(sampler: str, settings: list[str], runs: int, model: str = "LDA") -> list[dict]:
    results = []
    for setting in settings:
        counts, missing = np.array(SETTINGS[setting][0]), SETTINGS[setting][1]
        y = np.repeat(np.arange(len(counts)), counts)
        for seed in range(runs):
            rng = np.random.default_rng([seed, len(y)])
            truth = draw_truth(counts, model, rng)
            X = draw_rows(truth, y, rng)
            X[rng.random(X.shape) < missing] = np.nan
            drawn = quantities(draw_posterior(sampler, model, X, y, rng), X, y)
            below = (drawn < quantities(truth, X, y)).sum(axis=1)
            names = {"Sampler": sampler, "Model": model, "Data": setting}
            results.append(names | dict(zip(QUANTITIES, below, strict=False)))
    return results


def agreement(model: str, missing: float) -> list[dict]:
    """Both samplers' posterior means on one table, in their joint Monte Carlo standard errors."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [30, 8])
    X = draw_rows(draw_truth(np.bincount(y), model, rng), y, rng)
    X[rng.random(X.shape) < missing] = np.nan
    class_dof, student = MODELS[model]
    estimator = BayesianQDA(0.5 if class_dof else 1, "student" if student else "normal", draws=8000)
    means, errors = [], []
    for sampler in ("gibbs", "nuts"):
        posterior = estimator.set_params(sampler=sampler, target_accept=0.95).fit(X, y).idata_
        arrays = posterior["posterior"].data_vars.values()
        series = np.concatenate([own.values.reshape(*own.shape[:2], -1) for own in arrays], axis=2)
        means.append(series.mean(axis=(0, 1)))
        errors.append(array_stats.mcse(np.moveaxis(series, 2, 0)))
    z = (means[0] - means[1]) / np.hypot(*errors)
    figures = {"Root mean square": np.mean(z**2) ** 0.5, "Largest": np.abs(z).max()}
    names = {"Model": model, "Missing": f"{missing:.0%}", "Parameters": len(z)}
    return [names | {name: f"{value:.2f}" for name, value in figures.items()}]


def uniformity(values: pd.Series) -> float:
    """The p-value of a chi-square test on the ranks; NaN for a quantity that the model lacks."""
    if values.isna().any():
        return np.nan
    bins = values.astype(int) * BINS // (DRAWS + 1)
    return stats.chisquare(np.bincount(bins, minlength=BINS)).pvalue


def main(runs: int = 500) -> None:
    *whole, holed = SETTINGS
    tasks = [("nuts", [holed], runs), ("nuts", whole, runs)]
    tasks += [("gibbs", [setting], runs) for setting in SETTINGS] + [(FAULTY, ["12 rows"], runs)]
    for model in list(MODELS)[1:]:
        tasks += [("gibbs", ["12 rows", holed], runs, model), ("nuts", ["12 rows"], runs, model)]
    trials = pd.DataFrame(gather(ranks, tasks, 2))
    groups = trials.groupby(["Sampler", "Model", "Data"], sort=False)
    p_values = groups.agg(uniformity).sort_index(level=0, sort_remaining=False)
    text = p_values.map(lambda p: f"{p:.3f}" if p >= 0.001 else f"{p:.0e}", na_action="ignore")
    publish("validation.md", "ranks", text.fillna("").reset_index())

    tables = [(model, 0) for model in list(MODELS)[1:]] + [("Student QDA", 0.2)]
    publish("validation.md", "agreement", pd.DataFrame(gather(agreement, tables, 2)))

    figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
    levels, panels = np.arange(1, DRAWS + 1) / (DRAWS + 1), ["gibbs", "nuts", FAULTY]
    for (sampler, *_), group in groups:
        for _, values in group[QUANTITIES].dropna(axis=1).items():
            share = np.bincount(values.astype(int), minlength=DRAWS + 1).cumsum()[:-1] / runs
            axes[panels.index(sampler)].plot(levels, share - levels, color="#0072B2", linewidth=0.4)
    for ax, sampler in zip(axes, panels, strict=True):
        limit = stats.kstwo(runs).ppf(0.99)
        ax.axhspan(-limit, limit, color="0.9", label="holds 99% of uniform samples")
        ax.set(title=sampler, xlabel="rank of the truth, as a share")
    axes[0].set_ylabel("empirical less uniform CDF")
    axes[0].legend(loc="upper left", frameon=False)
    save(figure, DOCS / "figures", "ranks")
