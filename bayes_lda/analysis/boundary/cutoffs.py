"""Where the log-odds of two classes cross a threshold along one axis (eq. 14).

A ``factor`` is that by which the band is stretched. NaN asks for estimates alone.
"""

from functools import partial

import numpy as np

from bayes_lda.analysis.boundary.bounds import fitted_margins
from bayes_lda.analysis.boundary.plane import Plane
from bayes_lda.analysis.boundary.view import Outline, Rules, View, without_dust
from bayes_lda.draws.linear import LinearScorer
from bayes_lda.draws.scorer import FunctionScorer, Scorer, SingleFunctionScorer
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import Interval, widened_bounds

_SEARCH_POINTS, _CLASS_POINTS, _CLASS_SDS = 201, 41, 8


def find_cutoffs(
    view: View, rules: Rules, axis: Floats, threshold: float, prob: float, factor: float
) -> list[Interval]:
    if isinstance(view, Plane) and isinstance(rules.band, LinearScorer):
        centre, sd = view.units.centre[0], view.units.scale[0]
        cutoffs = [_linear_cutoff(rules, centre, sd, threshold, prob, factor)]
    else:
        flat = Rules(*(_of_coordinates(view, scorer) for scorer in rules))
        grid = _search_grid(axis[0], axis[-1], view.outline())
        cutoffs = _curved_cutoffs(flat, grid, threshold, prob, factor)
    span = axis[-1] - axis[0]
    places = (without_dust([own.estimate, own.lower, own.upper], span) for own in cutoffs)
    return [
        Interval(float(estimate), float(low), float(high), prob) for estimate, low, high in places
    ]


def _of_coordinates(view: View, scorer: Scorer) -> Scorer:
    kind = FunctionScorer if scorer.n_draws > 1 else SingleFunctionScorer
    return kind(lambda points: scorer.scores(view.embed(points)), scorer.n_draws, 2)


def _linear_cutoff(
    flat: Rules, centre: float, sd: float, threshold: float, prob: float, factor: float
) -> Interval:
    """The points whose interval holds the threshold. Unless the slope's sign is sure, no finite
    interval contains them all."""
    from scipy.optimize import brentq

    at_centre, one_sd_on = flat.band.log_odds(np.array([[centre], [centre + sd]]))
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

    predictive = partial(_predictive_excess, flat.averaged, threshold)
    # The averaged rule, which predict uses, may level off before it reaches an extreme threshold.
    around = 2 * ends[0] - ends[1], 2 * ends[1] - ends[0]
    crosses = predictive(around[0]) * predictive(around[1]) < 0
    estimate = brentq(predictive, *around, xtol=1e-7 * sd) if crosses else mean_rule
    return Interval.around(estimate, ends, prob)


def _search_grid(low: float, high: float, outline: Outline | None) -> Floats:
    """Points from ``low`` to ``high``, with more about each class, however narrow it is."""
    even = np.linspace(low, high, _SEARCH_POINTS)
    if outline is None:
        return even
    steps = np.linspace(-_CLASS_SDS, _CLASS_SDS, _CLASS_POINTS)
    return np.union1d(even, np.clip(outline.means.mean(axis=0) + outline.sds * steps, low, high))


def _curved_cutoffs(
    flat: Rules, grid: Floats, threshold: float, prob: float, factor: float
) -> list[Interval]:
    """Each crossing between points of the ``grid``, with the stretch of the band that holds it.

    A bound is infinite where that stretch runs on past an end.
    """
    from scipy.optimize import brentq

    tolerance = 1e-10 * np.ptp(grid)

    def clearance(points: Floats) -> Floats:
        """Positive outside the band."""
        lower, upper = widened_bounds(flat.band.log_odds(points[:, None]) - threshold, prob, factor)
        return np.maximum(lower, -upper)

    def band_end(start: float, side: int) -> float:
        outside = decided[side * (decided - start) > 0][::side]
        if not len(outside):
            return side * np.inf
        if clearance(np.array([start]))[0] >= 0:
            return start
        return brentq(lambda x: clearance(np.array([x]))[0], start, outside[0], xtol=tolerance)

    above = fitted_margins(flat.averaged, grid[:, None])[:, 0] > threshold
    predictive = partial(_predictive_excess, flat.averaged, threshold)
    crossings = []
    for ends in (grid[i : i + 2] for i in np.flatnonzero(above[1:] != above[:-1])):
        excesses = np.array([predictive(x) for x in ends])
        on_the_grid = excesses.prod() >= 0  # to within rounding
        nearest = ends[np.abs(excesses).argmin()]
        crossings.append(
            float(nearest) if on_the_grid else brentq(predictive, *ends, xtol=tolerance)
        )
    if np.isnan(factor):
        return [Interval(x, np.nan, np.nan, prob) for x in crossings]
    decided = grid[clearance(grid) > 1e-9]
    return [Interval.around(x, (band_end(x, -1), band_end(x, 1)), prob) for x in crossings]


def _predictive_excess(flat: Scorer, threshold: float, x: float) -> float:
    return float(np.diff(flat.class_scores(np.array([[x]]))).item() - threshold)
