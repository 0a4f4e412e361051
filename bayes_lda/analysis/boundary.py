"""The decision boundary, and the band of points where its place is in doubt (eq. 13, 14)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.fits import parts
from bayes_lda.analysis.views import View, fisher_view, slice_view
from bayes_lda.arrays import CACHE_VALUES, Floats, Labels, Mask, blocks
from bayes_lda.data.training import Scaling
from bayes_lda.decisions import check_threshold
from bayes_lda.intervals import Interval, check_prob, quantiles, tails
from bayes_lda.predictive import class_scores
from bayes_lda.printing import Printable, Section, number, percent
from bayes_lda.rules import LinearScores, Rules

_REACH = 4.5  # within-class sds beyond the outermost class means
_MAX_RESOLUTION = 1000


@dataclass(frozen=True, repr=False, eq=False)
class BoundaryBand(Printable):
    """The boundary and its band, on a grid over one or two axes.

    Attributes
    ----------
    view : View
        Its ``names`` label the axes, and ``held`` gives the features that a slice does not show.
    axes : tuple of (points,) arrays
        The grid. In two dimensions, arrays below are indexed [first axis, second axis].
    log_odds : Interval
        For two classes, the log-odds of the second, shaped as the grid. For more, each class's
        log-odds against its strongest rival, shaped (classes, *grid); each bound is then one-sided
        at ``prob``. The bounds are NaN for a plug-in fit.
    cutoff : Interval or None
        With one axis and two classes, where the boundary lies.
    threshold : float
    simultaneous : bool
    classes : (classes,)
    centroids : (classes, axes)
    centroid_roots : (classes, axes, axes)
        ``centroid + root @ u`` for unit vectors u traces the centroid's ``prob`` ellipse.
    densities : (classes, points) or None
        With one axis, each class's density along it.
    """

    view: View
    axes: tuple[Floats, ...]
    log_odds: Interval
    cutoff: Interval | None
    threshold: float
    simultaneous: bool
    classes: Labels
    centroids: Floats
    centroid_roots: Floats
    densities: Floats | None

    @property
    def has_band(self) -> bool:
        """False for a plug-in fit."""
        return not np.isnan(self.log_odds.lower).all()

    @property
    def undecided(self) -> Mask:
        """The grid points inside the band."""
        lower, upper = self.log_odds.lower, self.log_odds.upper
        if len(self.classes) > 2:
            return (lower <= 0).all(axis=0)
        return (lower <= self.threshold) & (self.threshold <= upper)

    @property
    def description(self) -> str:
        """What the band covers."""
        level = percent(self.log_odds.prob)
        kind = "simultaneous" if self.simultaneous else "pointwise"
        if not self.has_band:
            return "plug-in rule, with no band"
        if len(self.classes) > 2:
            return f"no class wins with {level} probability ({kind})"
        return f"{level} {kind} credible band"

    def _sections(self) -> list[Section]:
        title = f"Boundary over {' and '.join(self.view.names)}: {self.description}"
        sections: list[Section] = [title]
        if self.threshold:
            sections.append(f"At log-odds {number(self.threshold)}")
        if self.cutoff:
            sections.append(f"Cut-off {self.cutoff}")
        elif self.has_band:
            sections.append(f"The band takes {self.undecided.mean():.1%} of the grid")
        if self.view.held:
            sections.append(pd.Series(self.view.held).to_frame("held at"))
        return sections


def boundary_band(
    fit: Any,
    features: Sequence[str | int] | str | int | None = None,
    *,
    at: Mapping[Any, float] | None = None,
    fisher: bool = False,
    threshold: float = 0.0,
    prob: float = 0.95,
    simultaneous: bool = False,
    limits: Any = None,
    resolution: int = 101,
) -> BoundaryBand:
    """The decision boundary, with the band where the log-odds' interval holds the threshold.

    Parameters
    ----------
    fit : BayesianLDA or PluginLDA
        A plug-in fit gives the line alone.
    features : one or two names or column positions, optional
        By default the two with the largest standardised coefficients.
    at : mapping from feature to value, optional
        Where the features not shown are held; by default at their means.
    fisher : bool
        Show Fisher's first two discriminant axes in place of features.
    threshold : float
        On the log-odds, as in ``predict``.
    prob : float
    simultaneous : bool
        Cover the whole grid at once, not each point on its own.
    limits : one (low, high) pair for each axis, optional
        By default 4.5 sds beyond the class means.
    resolution : int
        Grid points along each axis, at most 1,000.
    """
    rules, training = parts(fit)
    check_threshold(threshold, rules.n_classes)
    check_prob(prob)
    levels = tails(prob) if rules.n_classes == 2 else (1 - prob, prob)
    if fisher and (features is not None or at):
        raise ValueError("fisher=True chooses the axes, so it takes no features or at.")
    view = fisher_view(rules, training) if fisher else slice_view(rules, features, at)
    means, covariance = view.project(rules.means), rules.covariance.estimate
    centroids = means.mean(axis=0)
    sds = np.linalg.norm(covariance.power(view.projection, 0.5), axis=1)
    axes = _grid(centroids, sds, limits, resolution)
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))

    flat = _restricted(rules, view, training.shares @ centroids, sds)
    scores = np.vstack([class_scores(flat, block) for block in _in_blocks(points, flat)])
    estimate = _margins(scores[..., None])[..., 0]
    lower = upper = np.full_like(estimate, np.nan)
    factor = 1.0
    if len(rules) > 1:
        lower, upper, factor = _bounds(flat, points, levels, prob if simultaneous else None)
    shape = (resolution,) * len(axes) if rules.n_classes == 2 else (-1, *map(len, axes))
    estimate, lower, upper = (part.T.reshape(shape) for part in (estimate, lower, upper))

    cutoff, densities = None, None
    if len(axes) == 1:
        densities = np.exp(-0.5 * ((axes[0] - centroids) / sds) ** 2) / (sds * np.sqrt(2 * np.pi))
        if rules.n_classes == 2:
            cutoff = _cutoff(flat, threshold, prob, factor)
    return BoundaryBand(
        view=view,
        axes=axes,
        log_odds=Interval(estimate, lower, upper, prob),
        cutoff=cutoff,
        threshold=threshold,
        simultaneous=simultaneous,
        classes=training.classes,
        centroids=centroids,
        centroid_roots=_ellipse_roots(means - centroids, prob),
        densities=densities,
    )


def _grid(centroids: Floats, sds: Floats, limits: Any, resolution: int) -> tuple[Floats, ...]:
    if not (isinstance(resolution, Integral) and 2 <= resolution <= _MAX_RESOLUTION):
        raise ValueError(f"resolution must be from 2 to {_MAX_RESOLUTION}; got {resolution!r}.")
    if limits is None:
        limits = np.transpose([centroids.min(0) - _REACH * sds, centroids.max(0) + _REACH * sds])
    pairs = np.atleast_2d(np.asarray(limits, dtype=float))
    if pairs.shape != (len(sds), 2) or not (np.isfinite(pairs) & (np.diff(pairs) > 0)).all():
        raise ValueError(f"limits must be {len(sds)} finite (low, high) pairs; got {limits!r}.")
    return tuple(np.linspace(low, high, resolution) for low, high in pairs)


def _restricted(rules: Rules, view: View, centre: Floats, sds: Floats) -> LinearScores:
    """The same scores as functions of the view's coordinates, whatever the number of features."""
    scaling = Scaling(view.names, np.arange(len(centre)), centre, sds)
    coef = rules.coef @ view.steps.T * sds
    intercept = rules.intercept + rules.coef @ (view.origin + centre @ view.steps)
    return LinearScores(scaling, coef, intercept)


def _in_blocks(points: Floats, flat: LinearScores) -> list[Floats]:
    size = CACHE_VALUES // (len(flat) * (flat.n_classes - 1))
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


def _bounds(
    flat: LinearScores, points: Floats, levels: tuple[float, float], overall: float | None
) -> tuple[Floats, Floats, float]:
    """Bounds (points, margins), and the factor by which they were stretched to hold ``overall``."""
    pieces, worst = [], np.zeros(len(flat))
    for block in _in_blocks(points, flat):
        draws = flat.log_odds(block) if flat.n_classes == 2 else _margins(flat.scores(block))
        draws = draws.reshape(-1, len(flat)).astype(np.float32)
        pieces.append(quantiles(draws, (levels[0], 0.5, levels[1])))
        if overall:
            worst = np.maximum(worst, _excursions(draws, pieces[-1].astype(np.float32)))
    pointwise = np.hstack(pieces).reshape(3, len(points), -1)
    factor = max(float(np.quantile(worst, overall)), 1.0) if overall else 1.0
    return *_stretch(pointwise, factor), factor


def _excursions(draws: Floats, pointwise: Floats) -> Floats:
    """How far each drawn surface (points, draws) strays at its worst, in pointwise half-widths."""
    lower, middle, upper = pointwise[..., None]
    deviation = draws - middle
    above, below = np.maximum(upper - middle, 1e-12), np.minimum(lower - middle, -1e-12)
    return np.maximum(deviation / above, deviation / below).max(axis=0)


def _stretch(pointwise: Floats, factor: float) -> tuple[Floats, Floats]:
    lower, middle, upper = pointwise
    return middle - factor * (middle - lower), middle + factor * (upper - middle)


def _cutoff(flat: LinearScores, threshold: float, prob: float, factor: float) -> Interval:
    """The points whose interval holds the threshold. Unless the slope's sign is sure, no finite
    interval contains them all."""
    from scipy.optimize import brentq

    slopes = flat.coef[:, 1, 0] - flat.coef[:, 0, 0]
    offsets = flat.intercept[:, 1] - flat.intercept[:, 0] - threshold
    centre, sd, (low, high) = flat.scaling.centre[0], flat.scaling.scale[0], tails(prob)

    def bounds(draws: Floats) -> tuple[Floats, Floats]:
        return _stretch(quantiles(draws, (low, 0.5, high)), factor)

    def crossing(side: int) -> float:
        def excess(z: float) -> Floats:
            return bounds(offsets + slopes * z)[side]

        reach = 10.0
        while excess(-reach) * excess(reach) > 0:
            reach *= 10
        return float(centre + sd * brentq(excess, -reach, reach, xtol=1e-9))

    with np.errstate(divide="ignore", invalid="ignore"):
        mean_rule = float(centre - sd * offsets.mean() / slopes.mean())
    if len(flat) == 1:
        return Interval(mean_rule, np.nan, np.nan, prob)
    if np.prod(bounds(slopes)) <= 0:
        return Interval(mean_rule, -np.inf, np.inf, prob)
    ends = sorted([crossing(0), crossing(1)])

    def predictive(x: float) -> float:
        return float(np.diff(class_scores(flat, np.array([[x]]))).item() - threshold)

    # The averaged rule, which predict uses, may level off before it reaches an extreme threshold.
    around = 2 * ends[0] - ends[1], 2 * ends[1] - ends[0]
    crosses = predictive(around[0]) * predictive(around[1]) < 0
    estimate = brentq(predictive, *around, xtol=1e-7 * sd) if crosses else mean_rule
    return Interval.around(estimate, ends, prob)


def _ellipse_roots(offsets: Floats, prob: float) -> Floats:
    """Roots of each class's covariance over draws, scaled so that ``prob`` of them lie inside."""
    offsets = offsets.swapaxes(0, 1)
    if offsets.shape[1] == 1:
        return np.full((len(offsets), *offsets.shape[2:] * 2), np.nan)
    roots = np.linalg.cholesky(offsets.mT @ offsets)
    radii = np.linalg.norm(np.linalg.solve(roots, offsets.mT), axis=1)
    return roots * np.quantile(radii, prob, axis=1)[:, None, None]
