"""The decision boundary, and the band of points where its place is in doubt (eq. 13, 14)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.boundary.bounds import fitted_margins, margin_bounds
from bayes_lda.analysis.boundary.cutoffs import curved_cutoffs, linear_cutoff, search_grid
from bayes_lda.analysis.boundary.plane import View, fisher_view, slice_view
from bayes_lda.analysis.inputs import fit_of
from bayes_lda.data.units import Units
from bayes_lda.data.validation import check_count
from bayes_lda.draws.decisions import check_threshold
from bayes_lda.draws.linear import LinearScorer
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.support.arrays import Floats, Labels, Mask
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.intervals import Interval, check_prob, tails, widening_note
from bayes_lda.support.printing import Printable, Section, number, percent
from bayes_lda.support.student import log_student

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
    cutoffs : tuple of Interval
        With one axis and two classes, where the boundary lies. A linear rule has one. A curved rule
        has those within the limits, and a bound is infinite if the band runs on past them.
    threshold : float
    simultaneous : bool
    classes : (classes,)
    centroids : (classes, axes)
    centroid_roots : (classes, axes, axes)
        ``centroid + root @ u`` for unit vectors u traces the centroid's ``prob`` ellipse. NaN for
        a plug-in fit or a stack.
    densities : (classes, points) or None
        With one axis, each class's density along it. A stack gives none.
    """

    view: View
    axes: tuple[Floats, ...]
    log_odds: Interval
    cutoffs: tuple[Interval, ...]
    threshold: float
    simultaneous: bool
    classes: Labels
    centroids: Floats
    centroid_roots: Floats
    densities: Floats | None

    @property
    def cutoff(self) -> Interval | None:
        """The cut-off, if there is exactly one."""
        return self.cutoffs[0] if len(self.cutoffs) == 1 else None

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
        note = widening_note(self.log_odds.widening)
        if len(self.classes) > 2:
            return f"no class wins with {level} probability ({kind}{note})"
        return f"{level} {kind} credible band{note}"

    def _sections(self) -> list[Section]:
        title = f"Boundary over {' and '.join(self.view.names)}: {self.description}"
        sections: list[Section] = [title]
        if self.threshold:
            sections.append(f"At log-odds {number(self.threshold)}")
        sections += [f"Cut-off {cutoff}" for cutoff in self.cutoffs]
        if self.has_band and not self.cutoffs:
            sections.append(f"The band takes {self.undecided.mean():.1%} of the grid")
        if self.view.held:
            sections.append(pd.Series(self.view.held).to_frame("held at"))
        return sections


def boundary_band(
    fit: Any,
    features: Sequence[str | int] | str | int | None = None,
    *,
    at: Mapping[Any, Any] | None = None,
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
    fit : any fitted estimator of this package
        A plug-in fit gives the line alone.
    features : one or two names or column positions, optional
        A dummy goes by its name in ``features_``. By default the two with the largest
        standardised coefficients.
    at : mapping from feature to value, optional
        Where the features not shown are held; by default at their means. A category is held
        at one of its levels.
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

    Returns
    -------
    BoundaryBand

    Examples
    --------
    >>> band = bl.boundary_band(fit, ["petal length (cm)", "petal width (cm)"], resolution=20)
    >>> band.undecided.shape
    (20, 20)
    """
    fit = fit_of(fit)
    draws, training = fit.draws, fit.training
    check_threshold(threshold, draws.n_classes)
    check_prob(prob)
    levels = tails(prob) if draws.n_classes == 2 else (1 - prob, prob)
    if fisher and (features is not None or at):
        raise ValueError("fisher=True chooses the axes, so it takes no features or at.")
    view = fisher_view(fit) if fisher else slice_view(fit, features, at)
    means = view.project(draws.means)
    centroids = means.mean(axis=0)
    sds = _sds_along(view, draws.covariance)
    class_sds = np.array([_sds_along(view, own) for own in draws.class_covariances])
    axes = _grid(centroids, class_sds, limits, resolution)
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))

    centre = training.shares @ centroids
    flat = draws.along(view.origin, view.steps, Units(len(sds), np.arange(len(sds)), centre, sds))
    estimate = fitted_margins(flat, points)
    lower = upper = np.full_like(estimate, np.nan)
    factor, widening = np.nan, fit.estimate.widening
    if draws.is_posterior:
        lower, upper, factor = margin_bounds(
            flat, points, levels, prob if simultaneous else None, widening
        )
    shape = (resolution,) * len(axes) if draws.n_classes == 2 else (-1, *map(len, axes))
    estimate, lower, upper = (part.T.reshape(shape) for part in (estimate, lower, upper))

    cutoffs, densities = [], None
    if len(axes) == 1 and draws.n_classes == 2:
        if isinstance(flat, LinearScorer):
            cutoffs = [linear_cutoff(flat, centre[0], sds[0], threshold, prob, factor)]
        else:
            line = search_grid(axes[0][0], axes[0][-1], centroids, class_sds)
            cutoffs = curved_cutoffs(flat, line, threshold, prob, factor)
    if len(axes) == 1 and not isinstance(draws, MixedDraws):
        densities = _densities(axes[0], centroids, class_sds, draws.typical_degrees)
    return BoundaryBand(
        view=view,
        axes=axes,
        log_odds=Interval(estimate, lower, upper, prob, widening),
        cutoffs=tuple(replace(cutoff, widening=widening) for cutoff in cutoffs),
        threshold=threshold,
        simultaneous=simultaneous,
        classes=training.classes,
        centroids=centroids,
        centroid_roots=_ellipse_roots(means - centroids, prob),
        densities=densities,
    )


def _sds_along(view: View, covariance: FactoredCovariance) -> Floats:
    return np.linalg.norm(covariance.power(view.projection, 0.5), axis=1)


def _densities(points: Floats, centroids: Floats, sds: Floats, degrees: float | None) -> Floats:
    scales = sds * np.sqrt(1 - 2 / (degrees or np.inf))
    return np.exp(log_student(((points - centroids) / scales) ** 2, degrees, 1)) / scales


def _grid(centroids: Floats, sds: Floats, limits: Any, resolution: int) -> tuple[Floats, ...]:
    check_count("resolution", resolution, 2, _MAX_RESOLUTION)
    if limits is None:
        limits = np.transpose(
            [(centroids - _REACH * sds).min(0), (centroids + _REACH * sds).max(0)]
        )
    n_axes = centroids.shape[1]
    pairs = np.atleast_2d(np.asarray(limits, dtype=float))
    if pairs.shape != (n_axes, 2) or not (np.isfinite(pairs) & (np.diff(pairs) > 0)).all():
        raise ValueError(f"limits must be {n_axes} finite (low, high) pairs; got {limits!r}.")
    return tuple(np.linspace(low, high, resolution) for low, high in pairs)


def _ellipse_roots(offsets: Floats, prob: float) -> Floats:
    """Roots of each class's covariance over draws, scaled so that ``prob`` of them lie inside."""
    offsets = offsets.swapaxes(0, 1)
    if offsets.shape[1] == 1:
        return np.full((len(offsets), *offsets.shape[2:] * 2), np.nan)
    roots = np.linalg.cholesky(offsets.mT @ offsets)
    radii = np.linalg.norm(np.linalg.solve(roots, offsets.mT), axis=1)
    return roots * np.quantile(radii, prob, axis=1)[:, None, None]
