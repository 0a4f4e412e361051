"""The decision boundary, and the band of points where its place is in doubt (eq. 13, 14)."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.boundary.bent import bent_view
from bayes_lda.analysis.boundary.bounds import drawn_margins, fitted_margins, margin_bounds
from bayes_lda.analysis.boundary.cutoffs import find_cutoffs
from bayes_lda.analysis.boundary.plane import fisher_view, slice_view
from bayes_lda.analysis.boundary.view import View
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.labels import class_labels
from bayes_lda.data.validation import check_count
from bayes_lda.draws.decisions import as_threshold
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.support.arrays import Floats, Labels, Mask
from bayes_lda.support.intervals import Interval, check_prob, tails, widening_note
from bayes_lda.support.printing import Printable, Section, number, percent
from bayes_lda.support.student import log_student

_MAX_RESOLUTION = 1000


@dataclass(frozen=True, repr=False, eq=False)
class BoundaryBand(Printable):
    """The boundary and its band, on a grid over one or two axes.

    Attributes
    ----------
    view : View
        Its ``names`` label the axes, ``held`` gives the features that a slice does not show, and
        ``note`` says what a projection leaves out.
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
        NaN in a pipeline's own columns.
    centroid_roots : (classes, axes, axes)
        ``centroid + root @ u`` for unit vectors u traces the centroid's ``prob`` ellipse. NaN for
        a plug-in fit or a stack too.
    densities : (classes, points) or None
        With one axis, each class's density along it. A stack or a pipeline gives none.
    has_own_limits : bool
        Whether they were given. If not, a plot fits the grid to its rows.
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
    has_own_limits: bool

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
        note = widening_note(self.log_odds.widening) + self.view.fitted.caveat
        if len(self.classes) > 2:
            return f"no class wins with {level} probability ({kind}{note})"
        return f"{level} {kind} credible band{note}"

    def _sections(self) -> list[Section]:
        title = f"Boundary over {' and '.join(self.view.names)}: {self.description}"
        sections: list[Section] = [title, self.view.note] if self.view.note else [title]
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
    X: Any = None,
) -> BoundaryBand:
    """The decision boundary, with the band where the log-odds' interval holds the threshold.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
        A plug-in fit gives the line alone. A pipeline's boundary is in your own columns, and its
        band takes the earlier steps as fixed.
    features : one or two names or column positions, optional
        A dummy goes by its name in ``features_``. By default the two with the largest
        standardised coefficients.
    at : mapping from feature to value, optional
        Where the features not shown are held; by default at their means, or for a pipeline their
        medians. A category is held at one of its levels.
    fisher : bool
        Show Fisher's first two discriminant axes in place of features.
    threshold : float
        On the log-odds, as in ``predict``.
    prob : float
    simultaneous : bool
        Cover the whole grid at once, not each point on its own.
    limits : one (low, high) pair for each axis, optional
        By default 4.5 sds beyond the class means, or for a pipeline the range of the rows.
    resolution : int
        Grid points along each axis, at most 1,000.
    X : array or frame of shape (rows, features), optional
        For a pipeline, the rows that set those defaults. They are needed only if its steps cannot
        be undone, as a ``ColumnTransformer`` cannot.

    Returns
    -------
    BoundaryBand

    Examples
    --------
    >>> band = bl.boundary_band(fit, ["petal length (cm)", "petal width (cm)"], resolution=20)
    >>> band.undecided.shape
    (20, 20)
    """
    fitted = Fitted.of(fit)
    # Refitting a pipeline changes its steps in place, and the band must not follow.
    fitted = replace(fitted, steps=deepcopy(fitted.steps))
    threshold = as_threshold(threshold, fitted.fit.draws.n_classes)
    check_prob(prob)
    check_count("resolution", resolution, 2, _MAX_RESOLUTION)
    view: View
    if fisher:
        if features is not None or at:
            raise ValueError("fisher=True chooses the axes, so it takes no features or at.")
        view = fisher_view(fitted)
    elif fitted.steps:
        view = bent_view(fitted, features, at, X)
    else:
        view = slice_view(fitted, features, at)
    axes = _grid(view.limits() if limits is None else limits, len(view.names), resolution)
    return _band(view, axes, threshold, prob, simultaneous, limits is not None)


def over_limits(band: BoundaryBand, limits: Floats) -> BoundaryBand:
    """The same band on another grid."""
    axes = _grid(limits, len(band.axes), len(band.axes[0]))
    settings = band.threshold, band.log_odds.prob, band.simultaneous, band.has_own_limits
    return _band(band.view, axes, *settings)


def single_margins(band: BoundaryBand, count: int) -> Floats:
    """(draws, margins, *grid): ``log_odds`` under each of up to ``count`` evenly spaced draws."""
    view = band.view
    scorer = view.scorer(view.fitted.fit.draws.thinned(count))
    margins = drawn_margins(scorer, view.embed(_points(band.axes)))
    return margins.T.reshape(scorer.n_draws, -1, *map(len, band.axes))


def _band(
    view: View,
    axes: tuple[Floats, ...],
    threshold: float,
    prob: float,
    simultaneous: bool,
    has_own_limits: bool,
) -> BoundaryBand:
    fit = view.fitted.fit
    draws, classes = fit.draws, fit.training.classes
    rules, rows = view.rules(), view.embed(_points(axes))
    estimate = fitted_margins(rules.averaged, rows)
    lower = upper = np.full_like(estimate, np.nan)
    factor, widening = np.nan, fit.estimate.widening
    if draws.is_posterior:
        levels = tails(prob) if len(classes) == 2 else (1 - prob, prob)
        overall = prob if simultaneous else None
        lower, upper, factor = margin_bounds(rules.band, rows, levels, overall, widening)
    labels = tuple(pd.Index(axis, name=name) for axis, name in zip(axes, view.names, strict=True))
    labels = labels if len(classes) == 2 else (class_labels(classes), *labels)
    shape = tuple(map(len, labels))
    estimate, lower, upper = (part.T.reshape(shape) for part in (estimate, lower, upper))

    outline = view.outline()
    means = np.full((1, len(classes), len(axes)), np.nan) if outline is None else outline.means
    centroids = means.mean(axis=0)
    cutoffs, densities = [], None
    if len(axes) == 1 and len(classes) == 2:
        cutoffs = find_cutoffs(view, rules, axes[0], threshold, prob, factor)
    if len(axes) == 1 and outline and not isinstance(draws, MixedDraws):
        densities = _densities(axes[0], centroids, outline.sds, draws.typical_degrees)
    return BoundaryBand(
        view=view,
        axes=axes,
        log_odds=Interval(estimate, lower, upper, prob, widening, labels),
        cutoffs=tuple(replace(cutoff, widening=widening) for cutoff in cutoffs),
        threshold=threshold,
        simultaneous=simultaneous,
        classes=classes,
        centroids=centroids,
        centroid_roots=_ellipse_roots(means - centroids, prob),
        densities=densities,
        has_own_limits=has_own_limits,
    )


def _points(axes: tuple[Floats, ...]) -> Floats:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _densities(points: Floats, centroids: Floats, sds: Floats, degrees: float | None) -> Floats:
    scales = sds * np.sqrt(1 - 2 / (degrees or np.inf))
    return np.exp(log_student(((points - centroids) / scales) ** 2, degrees, 1)) / scales


def _grid(limits: Any, n_axes: int, resolution: int) -> tuple[Floats, ...]:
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
