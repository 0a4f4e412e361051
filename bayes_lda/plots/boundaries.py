"""The boundary and its band, over the data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bayes_lda.analysis.boundary.band import BoundaryBand, over_limits, single_margins
from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.data.validation import check_count
from bayes_lda.plots.legend import Entry, extend_legend, line_key, patch_key
from bayes_lda.plots.style import (
    BAND,
    INK,
    axes_or_new,
    caption,
    colour,
    label_axes,
    marker,
    shortened,
)
from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import number, percent

_MOST_DRAWS = 200
_MOST_POINTS = 20_000  # of each class
_BAND_ALPHA = 0.38


def boundary(
    band: BoundaryBand,
    X: Any = None,
    y: Any = None,
    *,
    plugin: BoundaryBand | None = None,
    draws: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw a boundary and its band: over a scatter in two dimensions, over densities in one.

    Parameters
    ----------
    band : BoundaryBand
    X, y : optional
        Rows to draw, with all the fit's columns. One that lacks an axis's cells is left out. Unless
        the band was given its limits, the plot takes in every row.
    plugin : BoundaryBand, optional
        A plug-in fit's boundary over the same features, drawn dashed.
    draws : int
        Also draw the boundaries of so many single draws, up to 200. They are not widened.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.boundary(bl.boundary_band(fit, fisher=True, resolution=20), X, y)
    """
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y, or neither.")
    check_count("draws", draws, 0, _MOST_DRAWS)
    if draws and not band.has_band:
        raise ValueError("A plug-in fit has no draws to show.")
    if plugin is not None and not band.view.same_axes(plugin.view):
        raise ValueError(
            "plugin and band must be over the same features. Fisher's axes differ between fits."
        )
    groups: list[Floats] = [np.empty((0, len(band.axes)))] * len(band.classes)
    if X is not None:
        X, y, _ = paired(X, y)
        points = band.view.coordinates(X)
        codes = label_positions(y, band.classes, len(points))
        shown = np.isfinite(points).all(axis=1)
        groups = [points[shown & (codes == k)] for k in range(len(band.classes))]

    points = np.vstack(groups)
    frame = _frame(band, points)
    band = _filling(band, frame)
    ax = axes_or_new(ax, size=(6.4, 4.4))
    entries = _densities(ax, band, groups) if len(band.axes) == 1 else _scatter(ax, band, groups)
    ax.set(xlim=frame[0], ylim=frame[1] if len(frame) > 1 else (0, ax.get_ylim()[1]))
    entries.append(_line(ax, band, "solid" if band.has_band else "dashed"))
    if band.has_band:
        entries.append(_shade(ax, band))
    if draws:
        entries.append(_single_lines(ax, band, draws))
    if plugin is not None:
        entries.append(_line(ax, _filling(plugin, frame), "dashed"))
    label_axes(ax, *[*band.view.names, "density within class"][:2])
    if outside := np.count_nonzero(((points < frame[:, 0]) | (points > frame[:, 1])).any(axis=1)):
        entries.append((line_key(linestyle=""), f"rows outside the limits: {outside:,}"))
    caption(ax, band.view.note or _slice_note(band))
    extend_legend(ax, entries)
    return ax


def _slice_note(band: BoundaryBand) -> str:
    held = list(band.view.held.items())
    values = ", ".join(
        f"{shortened(name, 30)} = {number(value) if isinstance(value, float) else shortened(value)}"
        for name, value in held[:3]
    )
    others = f" and {len(held) - 3:,} more" if len(held) > 3 else ""
    return f"Slice at {values}{others}" if held else ""


def _class_names(band: BoundaryBand) -> list[str]:
    names = [shortened(label, 60) for label in band.classes]
    return names if len(set(names)) == len(names) else list(map(str, band.classes))


def _scatter(ax: Axes, band: BoundaryBand, groups: list[Floats]) -> list[Entry]:
    # Large classes go underneath, smaller and fainter, so that a rare class stays visible.
    for k in sorted(range(len(groups)), key=lambda k: -len(groups[k])):
        points = groups[k][:: len(groups[k]) // _MOST_POINTS + 1]
        crowding = np.clip((100 / max(len(points), 1)) ** 0.3, 0.25, 1)
        style = {"s": 20 * crowding, "alpha": 0.8 * crowding, "rasterized": len(points) > 2000}
        ax.scatter(*points.T, color=colour(k), marker=marker(k), linewidths=0, zorder=2, **style)
    entries: list[Entry] = [
        (line_key(color=colour(k), marker=marker(k), linestyle=""), name)
        for k, name in enumerate(_class_names(band))
    ]
    if np.isfinite(band.centroid_roots).all():
        turn = np.linspace(0, 2 * np.pi, 80)
        for centroid, root in zip(band.centroids, band.centroid_roots, strict=True):
            ring = centroid[:, None] + root @ [np.cos(turn), np.sin(turn)]
            ax.plot(*ring, color=INK, linewidth=0.8, zorder=3)
        key = line_key(color=INK, marker="o", markersize=9, fillstyle="none", linestyle="")
        entries.append((key, f"{percent(band.log_odds.prob)} region for the class mean"))
    return entries


def _densities(ax: Axes, band: BoundaryBand, groups: list[Floats]) -> list[Entry]:
    entries: list[Entry] = []
    for k, name in enumerate(_class_names(band)):
        density = None if band.densities is None else band.densities[k]
        if len(values := groups[k][:, 0]) >= (1 if density is None else 30):
            bins = int(min(np.sqrt(len(values)), 40))
            ax.hist(values, bins, density=True, color=colour(k), alpha=0.25, histtype="stepfilled")
        elif density is not None:
            ax.vlines(values, 0, 0.08 * density.max(), color=colour(k))
        if density is None:
            entries.append((patch_key(colour(k), 0.25), name))
        else:
            ax.plot(band.axes[0], density, color=colour(k))
            entries.append((line_key(color=colour(k)), name))
    return entries


def _frame(band: BoundaryBand, points: Floats) -> Floats:
    """(axes, 2): the limits that show the rows and any cut-off, or else the whole grid."""
    grid = _ends(band)
    if band.has_own_limits or not len(points):
        return grid
    places = [place for own in band.cutoffs for place in (own.lower, own.estimate, own.upper)]
    marks = np.clip(np.reshape(places, (-1, len(grid))), *grid.T)
    values = np.vstack([points, band.centroids, marks])
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    pad = 0.05 * (high - low)
    frame = np.transpose([low - pad, high + pad])
    if band.view.fitted.steps and band.view.directions is None:
        # A pipeline's steps may be undefined just past both the rows and the grid.
        frame = frame.clip(
            np.minimum(low, grid[:, 0])[:, None], np.maximum(high, grid[:, 1])[:, None]
        )
    return np.where((low < high)[:, None], frame, grid)


def _ends(band: BoundaryBand) -> Floats:
    return np.array([axis[[0, -1]] for axis in band.axes])


def _filling(band: BoundaryBand, frame: Floats) -> BoundaryBand:
    """The band on a grid that reaches the frame, and is not much coarser than it need be."""
    grid = _ends(band)
    reaches = (grid[:, 0] <= frame[:, 0]) & (frame[:, 1] <= grid[:, 1])
    is_fine = np.diff(grid) < 4 * np.diff(frame)
    return band if reaches.all() and is_fine.all() else over_limits(band, frame)


def _surface(ax: Axes, band: BoundaryBand, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Values for a contour call. A single axis is extended over the plot's height."""
    if len(band.axes) == 1:
        return band.axes[0], np.array(ax.get_ylim()), np.tile(values, (2, 1))
    return band.axes[0], band.axes[1], values.T


def _zero_lines(ax: Axes, band: BoundaryBand, margins: Floats, **style: Any) -> None:
    """Trace the boundary, from (margins, *grid) as in ``band.log_odds``."""
    # Each boundary is shared by two classes, so the last class has none left to add.
    for margin in margins - band.threshold if len(band.classes) == 2 else margins[:-1]:
        if margin.min() < 0 < margin.max():
            ax.contour(*_surface(ax, band, margin), [0], colors=INK, **style)


def _single_lines(ax: Axes, band: BoundaryBand, count: int) -> Entry:
    drawn = single_margins(band, count)
    alpha = float(np.clip(2 / np.sqrt(len(drawn)), 0.15, 0.6))
    for margins in drawn:
        _zero_lines(ax, band, margins, linewidths=0.4, linestyles="solid", alpha=alpha, zorder=1.5)
    return line_key(color=INK, linewidth=0.4, alpha=0.6), f"{len(drawn)} single draws"


def _line(ax: Axes, band: BoundaryBand, dashes: Any) -> Entry:
    margins = band.log_odds.estimate.reshape(-1, *map(len, band.axes))
    _zero_lines(ax, band, margins, linewidths=1.3, linestyles=dashes, zorder=4)
    places = " and ".join(number(cutoff.estimate) for cutoff in band.cutoffs)
    text = "posterior " if band.has_band else "plug-in "
    text += f"cut-off{'s' * (len(band.cutoffs) > 1)} {places}" if places else "boundary"
    text += f" (log-odds {number(band.threshold)})" if band.threshold else ""
    return line_key(color=INK, linewidth=1.3, linestyle=dashes), text


def _shade(ax: Axes, band: BoundaryBand) -> Entry:
    lower, upper, text = band.log_odds.lower, band.log_odds.upper, band.description
    if len(band.classes) == 2:
        # This is within 1 of zero just in the band, and smooth even if that is thinner than a cell.
        place = (lower + upper - 2 * band.threshold) / np.maximum(upper - lower, 1e-300)
        ax.contourf(*_surface(ax, band, place), [-1, 1], colors=BAND, alpha=_BAND_ALPHA, zorder=1)
    else:
        everywhere = _surface(ax, band, np.zeros_like(lower[0]))
        ax.contourf(*everywhere, [-1, 1], colors=BAND, alpha=_BAND_ALPHA, zorder=0.1)
        for k in (k for k, margin in enumerate(lower) if margin.max() > 0):
            tint = 0.92 + 0.08 * np.array(to_rgb(colour(k)))
            surface = _surface(ax, band, lower[k])
            ax.contourf(*surface, [0, 2 * lower[k].max()], colors=[tuple(tint)], zorder=0.2)
    if band.cutoff and np.isfinite(band.cutoff.lower):
        text += f", {number(band.cutoff.lower)} to {number(band.cutoff.upper)}"
    return patch_key(BAND, _BAND_ALPHA), text
