"""Simulation-based calibration: is the truth's rank among the posterior draws uniform?"""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from bayes_lda import LKJPrior
from bayes_lda.data.completion import complete
from bayes_lda.data.reduction import tabulate
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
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
QUANTITIES = ["mean", "sd", "correlation", "coef", "log likelihood"]
FAULTY = "gibbs, planted fault"


def draw_truth(counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The default prior with its axes and scales fixed, drawn without the package's code."""
    scatter = stats.wishart(2 * ETA + P - 1, np.eye(P)).rvs(random_state=rng)
    sds = np.sqrt(rng.gamma(SHAPE, 1 / RATE) / np.diag(scatter))
    offsets = np.sqrt(3 / P / rng.exponential()) * rng.standard_normal((len(counts), P))
    means = 10 * rng.standard_normal(P) + offsets - counts @ offsets / counts.sum()
    return means @ AXES.T, AXES @ (scatter * np.outer(sds, sds)) @ AXES.T


def draw_posterior(
    sampler: str, X: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Nearly independent draws of the means and covariance, with nothing scaled to the sample."""
    table, units = tabulate(X, y), Units(P, np.arange(P), np.zeros(P), np.ones(P))
    training = Training(table, units, complete(table), None, None, None)
    covariance = CovariancePrior(ETA, SHAPE, RATE, AXES, np.linalg.inv(AXES))
    model = Model(exchangeable_means(table.class_sizes, np.ones(P)), covariance, LKJPrior())
    if sampler == "nuts":
        from bayes_lda.inference.nuts import sample_nuts

        settings = {"chains": 1, "tune": 400, "draws": 10 * DRAWS, "target_accept": 0.95}
        means, factors, _ = sample_nuts(training, model, settings | {"seed": rng.integers(2**63)})
        return means[::10], (factors @ factors.mT)[::10]
    gibbs = LinearSampler(training, model, 8, DRAWS // 8, rng)
    if sampler == FAULTY:
        gibbs.data = replace(gibbs.data, n=gibbs.data.n + 2)  # as if the means had cost no rows
    draws = gibbs.run(thin=4, pi=np.ones((DRAWS, 1)))
    return draws.mu, draws.Sigma


def quantities(
    means: np.ndarray, covariances: np.ndarray, X: np.ndarray, y: np.ndarray
) -> np.ndarray:
    seen = ~np.isnan(X)
    blocks = np.where(seen[:, None] & seen[..., None], covariances[:, None], np.eye(P))
    residuals = np.nan_to_num(X - means[:, y])
    squares = np.vecdot(residuals, np.linalg.solve(blocks, residuals[..., None])[..., 0])
    sds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    coef = np.linalg.solve(covariances, np.diff(means, axis=1).mT)
    log_likelihood = -(squares + np.linalg.slogdet(blocks)[1]).sum(axis=1) / 2
    correlation = covariances[:, 0, 1] / sds[:, 0] / sds[:, 1]
    return np.array([means[:, 1, 0], sds[:, 3], correlation, coef[:, 2, 0], log_likelihood])


def ranks(sampler: str, settings: list[str], runs: int) -> list[dict]:
    results = []
    for setting in settings:
        counts, missing = np.array(SETTINGS[setting][0]), SETTINGS[setting][1]
        y = np.repeat(np.arange(len(counts)), counts)
        for seed in range(runs):
            rng = np.random.default_rng([seed, len(y)])
            means, covariance = draw_truth(counts, rng)
            X = means[y] + rng.multivariate_normal(np.zeros(P), covariance, len(y))
            X[rng.random(X.shape) < missing] = np.nan
            drawn = quantities(*draw_posterior(sampler, X, y, rng), X, y)
            below = (drawn < quantities(means[None], covariance[None], X, y)).sum(axis=1)
            results.append(
                {"Sampler": sampler, "Data": setting, **dict(zip(QUANTITIES, below, strict=True))}
            )
    return results


def uniformity(values: pd.Series) -> float:
    """The p-value of a chi-square test on the ranks."""
    return stats.chisquare(np.bincount(values * BINS // (DRAWS + 1), minlength=BINS)).pvalue


def main(runs: int = 500) -> None:
    *whole, holed = SETTINGS
    tasks = [("nuts", [holed], runs), ("nuts", whole, runs)]
    tasks += [("gibbs", [setting], runs) for setting in SETTINGS] + [(FAULTY, ["12 rows"], runs)]
    groups = pd.DataFrame(gather(ranks, tasks, 2)).groupby(["Sampler", "Data"], sort=False)
    p_values = groups.agg(uniformity).map(lambda p: f"{p:.3f}" if p >= 0.001 else f"{p:.0e}")
    publish(
        "validation.md", "ranks", p_values.sort_index(level=0, sort_remaining=False).reset_index()
    )

    figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
    levels, panels = np.arange(1, DRAWS + 1) / (DRAWS + 1), ["gibbs", "nuts", FAULTY]
    for (sampler, _), group in groups:
        for name in QUANTITIES:
            share = np.bincount(group[name], minlength=DRAWS + 1).cumsum()[:-1] / runs
            axes[panels.index(sampler)].plot(levels, share - levels, color="#0072B2", linewidth=0.7)
    for ax, sampler in zip(axes, panels, strict=True):
        limit = stats.kstwo(runs).ppf(0.99)
        ax.axhspan(-limit, limit, color="0.9", label="holds 99% of uniform samples")
        ax.set(title=sampler, xlabel="rank of the truth, as a share")
    axes[0].set_ylabel("empirical less uniform CDF")
    axes[0].legend(loc="upper left", frameon=False)
    save(figure, DOCS / "figures", "ranks")
