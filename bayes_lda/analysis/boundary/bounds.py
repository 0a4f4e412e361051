"""Credible bounds on the margins between classes, and where they cross a threshold."""

import numpy as np

from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import CACHE_VALUES, Floats, blocks
from bayes_lda.support.intervals import Interval, quantiles, stretch, widened_bounds


def fitted_margins(flat: Scorer, points: Floats) -> Floats:
    """(points, margins) under the averaged rule, which is the one that predicts."""
    scores = np.vstack([flat.class_scores(block) for block in _in_blocks(points, flat)])
    return _margins(scores[..., None])[..., 0]


def _in_blocks(points: Floats, flat: Scorer) -> list[Floats]:
    size = CACHE_VALUES // (flat.n_draws * (flat.n_classes - 1))
    return [points[block] for block in blocks(len(points), size)]


def _margins(scores: Floats) -> Floats:
    """(points, classes, draws): each class against its strongest rival; for two, the second."""
    if scores.shape[1] == 2:
        return scores[:, 1:] - scores[:, :1]
    best = scores.max(axis=1, keepdims=True)
    winner = scores == best
    runner_up = np.where(winner, -np.inf, scores).max(axis=1, keepdims=True)
    tied = winner.sum(axis=1, keepdims=True) > 1
    return scores - np.where(winner & ~tied, runner_up, best)


def margin_bounds(
    flat: Scorer,
    points: Floats,
    levels: tuple[float, float],
    overall: float | None,
    widening: float,
) -> tuple[Floats, Floats, float]:
    """Bounds (points, margins), and the factor by which they were stretched.

    That is the widening, times what it takes to hold whole surfaces with probability ``overall``.
    """
    pieces, worst = [], np.zeros(flat.n_draws)
    for block in _in_blocks(points, flat):
        draws = flat.log_odds(block) if flat.n_classes == 2 else _margins(flat.scores(block))
        draws = draws.reshape(-1, flat.n_draws).astype(np.float32)
        pieces.append(quantiles(draws, (levels[0], 0.5, levels[1])))
        if overall:
            worst = np.maximum(worst, _excursions(draws, pieces[-1].astype(np.float32)))
    pointwise = np.hstack(pieces).reshape(3, len(points), -1)
    factor = max(float(np.quantile(worst, overall)), 1.0) if overall else 1.0
    lower, upper = stretch(pointwise, widening * factor)
    return lower, upper, widening * factor


def _excursions(draws: Floats, pointwise: Floats) -> Floats:
    """How far each drawn surface (points, draws) strays at its worst, in pointwise half-widths."""
    lower, middle, upper = pointwise[..., None]
    deviation = draws - middle
    above = np.maximum(upper - middle, 1e-12)
    below = np.minimum(lower - middle, -1e-12)
    return np.maximum(deviation / above, deviation / below).max(axis=0)


def find_cutoff(
    flat: Scorer, centre: float, sd: float, threshold: float, prob: float, factor: float
) -> Interval:
    """The points whose interval holds the threshold. Unless the slope's sign is sure, no finite
    interval contains them all. A ``factor`` of NaN asks for the estimate alone."""
    from scipy.optimize import brentq

    at_centre, one_sd_on = flat.log_odds(np.array([[centre], [centre + sd]]))
    slopes = one_sd_on - at_centre
    offsets = at_centre - threshold

    def bounds(draws: Floats) -> Floats:
        return widened_bounds(draws, prob, factor)

    def crossing(side: int) -> float:
        def excess(z: float) -> Floats:
            return bounds(offsets + slopes * z)[side]

        reach = 10.0
        while excess(-reach) * excess(reach) > 0:
            reach *= 10
        return float(centre + sd * brentq(excess, -reach, reach, xtol=1e-9))

    with np.errstate(divide="ignore", invalid="ignore"):
        mean_rule = float(centre - sd * offsets.mean() / slopes.mean())
    if np.isnan(factor):
        return Interval(mean_rule, np.nan, np.nan, prob)
    if np.prod(bounds(slopes)) <= 0:
        return Interval(mean_rule, -np.inf, np.inf, prob)
    ends = sorted([crossing(0), crossing(1)])

    def predictive(x: float) -> float:
        return float(np.diff(flat.class_scores(np.array([[x]]))).item() - threshold)

    # The averaged rule, which predict uses, may level off before it reaches an extreme threshold.
    around = 2 * ends[0] - ends[1], 2 * ends[1] - ends[0]
    crosses = predictive(around[0]) * predictive(around[1]) < 0
    estimate = brentq(predictive, *around, xtol=1e-7 * sd) if crosses else mean_rule
    return Interval.around(estimate, ends, prob)
