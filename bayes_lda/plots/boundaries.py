"""The boundary and its band, over the data."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bayes_lda.analysis.boundary.band import BoundaryBand
from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.plots.style import (
    BAND,
    INK,
    Entry,
    axes_or_new,
    colour,
    extend_legend,
    label_axes,
    marker,
)
from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import number, percent

_MOST_POINTS = 20_000  # of each class
_BAND_ALPHA = 0.38


def boundary(
    band: BoundaryBand,
    X: Any = None,
    y: Any = None,
    *,
    plugin: BoundaryBand | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a boundary and its band: over a scatter in two dimensions, over densities in one.

    Parameters
    ----------
    band : BoundaryBand
    X, y : optional
        Rows to draw, with all the fit's columns. One that lacks an axis's cells is left out.
    plugin : BoundaryBand, optional
        A plug-in fit's boundary over the same features, drawn dashed.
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

    ax = axes_or_new(ax)
    entries = _densities(ax, band, groups) if len(band.axes) == 1 else _scatter(ax, band, groups)
    _frame(ax, band, np.vstack(groups))
    entries.append(_line(ax, band, "solid" if band.has_band else "dashed"))
    if band.has_band:
        entries.append(_shade(ax, band))
    if plugin is not None:
        entries.append(_line(ax, plugin, "dashed"))
    label_axes(ax, *[*band.view.names, "density within class"][:2])
    if held := band.view.held:
        values = ", ".join(f"{name} = {number(value)}" for name, value in list(held.items())[:3])
        others = f" and {len(held) - 3} more" if len(held) > 3 else ""
        note = fill(f"Slice at {values}{others}", 80)
        ax.set_title(note, loc="right", fontsize="x-small", parse_math=False)
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14), "ncols": 2}
    # Without a layout engine to make room, a legend under the axes would be cut off.
    managed = (figure := ax.get_figure(root=True)) and figure.get_layout_engine()
    extend_legend(ax, entries, **(below if managed else {"loc": "upper left"}))
    return ax


def _scatter(ax: Axes, band: BoundaryBand, groups: list[Floats]) -> list[Entry]:
    # Large classes go underneath, smaller and fainter, so that a rare class stays visible.
    for k in sorted(range(len(groups)), key=lambda k: -len(groups[k])):
        points = groups[k][:: len(groups[k]) // _MOST_POINTS + 1]
        crowding = np.clip((100 / max(len(points), 1)) ** 0.3, 0.25, 1)
        style = {"s": 20 * crowding, "alpha": 0.8 * crowding, "rasterized": len(points) > 2000}
        ax.scatter(*points.T, color=colour(k), marker=marker(k), linewidths=0, zorder=2, **style)
    entries: list[Entry] = [
        (Line2D([], [], color=colour(k), marker=marker(k), linestyle=""), str(label))
        for k, label in enumerate(band.classes)
    ]
    if np.isfinite(band.centroid_roots).all():
        turn = np.linspace(0, 2 * np.pi, 80)
        for centroid, root in zip(band.centroids, band.centroid_roots, strict=True):
            ring = centroid[:, None] + root @ [np.cos(turn), np.sin(turn)]
            ax.plot(*ring, color=INK, linewidth=0.8, zorder=3)
        key = Line2D([], [], color=INK, marker="o", markersize=9, fillstyle="none", linestyle="")
        entries.append((key, f"{percent(band.log_odds.prob)} region for the class mean"))
    return entries


def _densities(ax: Axes, band: BoundaryBand, groups: list[Floats]) -> list[Entry]:
    entries: list[Entry] = []
    for k, label in enumerate(band.classes):
        density = None if band.densities is None else band.densities[k]
        if len(values := groups[k][:, 0]) >= (1 if density is None else 30):
            bins = int(min(np.sqrt(len(values)), 40))
            ax.hist(values, bins, density=True, color=colour(k), alpha=0.25, histtype="stepfilled")
        elif density is not None:
            ax.vlines(values, 0, 0.08 * density.max(), color=colour(k))
        if density is None:
            entries.append((Patch(facecolor=colour(k), alpha=0.25), str(label)))
        else:
            entries.append((ax.plot(band.axes[0], density, color=colour(k))[0], str(label)))
    return entries


def _frame(ax: Axes, band: BoundaryBand, points: Floats) -> None:
    """Show the rows and any cut-off; with no rows, the whole grid."""
    for i, grid in enumerate(band.axes):
        values = np.append(points[:, i], band.centroids[:, i]) if len(points) else grid
        for cutoff in band.cutoffs:
            ends = [cutoff.lower, cutoff.estimate, cutoff.upper]
            values = np.append(values, np.clip(ends, grid[0], grid[-1]))
        low = np.nanmin(values)
        high = np.nanmax(values)
        pad = 0.05 * (high - low)
        limits = min(low, max(low - pad, grid[0])), max(high, min(high + pad, grid[-1]))
        ax.set(**{"ylim" if i else "xlim": limits})
    if len(band.axes) == 1:
        ax.set_ylim(0, ax.get_ylim()[1])


def _surface(ax: Axes, band: BoundaryBand, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Values for a contour call. A single axis is extended over the plot's height."""
    if len(band.axes) == 1:
        return band.axes[0], np.array(ax.get_ylim()), np.tile(values, (2, 1))
    return band.axes[0], band.axes[1], values.T


def _line(ax: Axes, band: BoundaryBand, dashes: Any) -> Entry:
    estimate = band.log_odds.estimate
    # Each boundary is shared by two classes, so the last class has none left to add.
    for margin in [estimate - band.threshold] if len(band.classes) == 2 else estimate[:-1]:
        if margin.min() < 0 < margin.max():
            surface = _surface(ax, band, margin)
            ax.contour(*surface, [0], colors=INK, linewidths=1.3, linestyles=dashes, zorder=4)
    places = " and ".join(number(cutoff.estimate) for cutoff in band.cutoffs)
    text = "posterior " if band.has_band else "plug-in "
    text += f"cut-off{'s' * (len(band.cutoffs) > 1)} {places}" if places else "boundary"
    text += f" (log-odds {number(band.threshold)})" if band.threshold else ""
    return Line2D([], [], color=INK, linewidth=1.3, linestyle=dashes), text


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
    return Patch(facecolor=BAND, alpha=_BAND_ALPHA), text
