"""Each interval that the package prints, beside the truth that it claims to cover."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg
from scipy.special import softmax

import bayes_lda as bl
from bayes_lda.support.intervals import widened_bounds
from bayes_lda.support.metrics import placements
from examples.studies.worlds import World

type Outcome = tuple[str, float, float]
"""An interval's name, the share of truths that it covered, and its median width."""

TEST_ROWS, POPULATION, REPLICATES = 200, 4000, 400
INNER = slice(2, -2)  # at the very ends, a finite population is no guide to the true curve
RATES = [4, 10, 20, 40, 100]  # positions on the ROC's grid: from 2% to 50% false positives


def outcome(name: str, lower: Any, upper: Any, truth: Any, whole: bool = False) -> Outcome:
    inside = (lower - 1e-9 <= truth) & (truth <= upper + 1e-9)
    return (
        name,
        float(np.all(inside) if whole else np.mean(inside)),
        float(np.median(upper - lower)),
    )


def of_parameters(world: World, fit: bl.BayesianLDA) -> Iterator[Outcome]:
    X, _ = world.rows(np.full(len(world.shares), 30))
    interval = fit.predict_proba_interval(X)
    # Of two complementary probabilities, the smaller keeps its digits.
    truth, rows = softmax(world.log_joint(X), axis=1), np.arange(len(X))
    which = rows, truth.argmin(axis=1) if truth.shape[1] == 2 else rows % truth.shape[1]
    lower, upper = interval.lower[which], interval.upper[which]
    inside = (lower <= truth[which]) & (truth[which] <= upper)
    yield "probability and log-odds", inside.mean(), np.median(upper - lower)
    yield "widening", fit.widening_, np.nan
    if world.cell.flaw != "none" or len(world.shares) > 2:
        return

    drawn = {name: values for name, (_, values) in fit.fit_.draws.variables().items()}
    coef = np.linalg.solve(world.covariance, np.diff(world.means.T)).T
    for name, value in {"mu": world.means, "sigma": 1, "coef": coef}.items():
        widening = fit.widening_ if name == "coef" else 1
        yield outcome(name, *widened_bounds(np.moveaxis(drawn[name], 0, -1), 0.95, widening), value)

    shown = list(range(min(world.cell.p, 2)))
    band = bl.boundary_band(fit, shown, simultaneous=True, resolution=7)
    grid = np.stack(np.meshgrid(*band.axes, indexing="ij"), axis=-1).reshape(-1, len(shown))
    points = np.hstack([grid, np.tile(list(band.view.held.values()), (len(grid), 1))])
    bounds, surface = band.log_odds, np.diff(world.log_joint(points)).ravel()
    yield outcome(
        "simultaneous boundary", bounds.lower.ravel(), bounds.upper.ravel(), surface, True
    )
    radii = np.linalg.solve(
        band.centroid_roots, (world.means[:, shown] - band.centroids)[..., None]
    )
    yield "class mean's region", np.mean(np.linalg.norm(radii, axis=1) <= 1), np.nan
    if world.cell.p == 1 and world.cell.distance:
        cutoff, (at_0, at_1) = (
            bl.boundary_band(fit).cutoff,
            np.diff(world.log_joint(np.eye(2, 1)[::-1])).ravel(),
        )
        yield outcome("cut-off", cutoff.lower, cutoff.upper, at_0 / (at_0 - at_1))


def of_canonical(world: World, fit: bl.BayesianLDA) -> Iterator[Outcome]:
    report, shares = bl.canonical(fit), fit.fit_.training.shares
    yield "canonical intervals printed", float(not report.intervals.empty), np.nan
    centred = world.means - shares @ world.means
    values, vectors = linalg.eigh((centred.T * shares) @ centred, world.covariance)
    for axis, table in report.intervals.groupby("axis"):
        value, vector = values[-int(axis[2:])], vectors[:, -int(axis[2:])]
        vector = vector * np.sign(vector @ world.covariance @ report.scalings[axis])
        truths = {
            "eigenvalue": value,
            "standardised": vector,
            "structure": world.covariance @ vector,
            "centroids": centred @ vector,
        }
        for name, bounds in table.drop("correlation", level=1, errors="ignore").groupby(
            "statistic"
        ):
            truth = truths[name]
            yield outcome(
                f"canonical {name}", bounds["lower"].values, bounds["upper"].values, truth
            )


def of_classifier(world: World, fit: Any, X: np.ndarray, y: np.ndarray) -> Iterator[Outcome]:
    """The truth is the fitted classifier's own performance, on thousands of fresh rows."""
    population, labels = world.rows(np.full(2, POPULATION))
    scores = fit.decision_function(population)
    negatives, positives = np.split(scores, 2)
    auc, test = placements(positives, negatives).mean(), world.sample(TEST_ROWS)
    prefix, arguments = ("", (fit, *test)) if X is None else ("left-out ", (bl.loo(fit, X, y),))

    band = bl.roc_band(*arguments, draws=REPLICATES)
    curve = np.mean(positives > np.quantile(negatives, 1 - band.fpr)[:, None], axis=1)
    yield outcome(f"{prefix}AUC", band.auc.lower, band.auc.upper, auc)
    yield f"{prefix}AUC above chance", float(band.auc.lower > 0.5), np.nan
    yield outcome(f"{prefix}ROC band", band.lower[RATES], band.upper[RATES], curve[RATES])
    threshold = np.log(world.shares[1] / world.shares[0])
    point = bl.operating_point(*arguments, threshold=threshold).to_frame()[:3]
    hit, false_alarm = np.mean(positives > threshold), np.mean(negatives > threshold)
    # Precision is for the scored rows' proportions, which differ from the world's if forced.
    shares = np.bincount(y) / len(y) if X is not None and fit.priors else world.shares
    flagged = shares @ [false_alarm, hit]
    rates = [hit, 1 - false_alarm, shares[1] * hit / flagged if flagged else np.nan]
    for (name, bounds), rate in zip(point.iterrows(), rates, strict=True):
        if np.isfinite([bounds["estimate"], rate]).all():
            yield outcome(f"{prefix}{name}", bounds["lower"], bounds["upper"], rate)
    if X is not None:
        return

    band = bl.roc_band(*arguments, draws=REPLICATES, simultaneous=True)
    yield outcome(
        "simultaneous ROC band", band.lower[INNER], band.upper[INNER], curve[INNER], whole=True
    )
    rival = bl.PluginLDA(shrinkage=1).fit(*world.rows(np.array([5, 5])))
    gap = bl.auc_difference(fit, rival, *test)
    true_gap = auc - placements(*np.split(rival.decision_function(population), 2)[::-1]).mean()
    yield outcome("AUC difference", gap.lower, gap.upper, true_gap)

    bins = bl.calibration(fit, *test, bins=5)
    weights, places = world.shares[labels], np.minimum(5 / (1 + np.exp(-scores)), 4).astype(int)
    totals, seen = np.bincount(places, weights, 5), np.minimum(5 * bins.predicted, 4).astype(int)
    frequency = np.bincount(places, weights * labels, 5)[seen] / np.maximum(totals[seen], 1e-9)
    yield outcome("calibration", bins.observed.lower, bins.observed.upper, frequency)
