"""Credible bounds on the margins between classes."""

import numpy as np

from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import CACHE_VALUES, Floats, blocks
from bayes_lda.support.intervals import quantiles, stretch


def fitted_margins(flat: Scorer, points: Floats) -> Floats:
    """(points, margins) under the averaged rule, which is the one that predicts."""
    scores = np.vstack([flat.class_scores(block) for block in _in_blocks(points, flat)])
    return _margins(scores[..., None])[..., 0]


def drawn_margins(flat: Scorer, points: Floats) -> Floats:
    """(points, margins, draws)."""
    return np.vstack([_margins(flat.scores(block)) for block in _in_blocks(points, flat)])


def _in_blocks(points: Floats, flat: Scorer) -> list[Floats]:
    size = 2 * CACHE_VALUES // (flat.n_draws * (flat.n_classes - 1))
    return [points[block] for block in blocks(len(points), size)]


def _margins(scores: Floats) -> Floats:
    """(points, classes, draws): each class against its strongest rival; for two, the second."""
    if scores.shape[1] == 2:
        return scores[:, 1:] - scores[:, :1]
    best, runner_up = np.full((2, len(scores), scores.shape[2]), -np.inf, scores.dtype)
    for own in scores.swapaxes(0, 1):
        np.maximum(runner_up, np.minimum(best, own), out=runner_up)
        np.maximum(best, own, out=best)
    # The winner is level with the best, and it alone has a lead over the runner-up to add.
    margins = scores - runner_up[:, None]
    np.maximum(margins, 0, out=margins)
    margins += scores - best[:, None]
    return margins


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
        if flat.n_classes == 2:
            draws = flat.log_odds(block).astype(np.float32)
        else:
            scores = flat.scores(block)
            scores -= scores[:, :1].copy()  # so that single precision keeps their differences
            draws = _margins(scores.astype(np.float32)).reshape(-1, flat.n_draws)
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
