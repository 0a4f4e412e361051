"""Colours, axes and labels shared by the plots."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#555555")
_MARKERS = "o^sDvP<X>"
INK, BAND = "#1A1A1A", "#8A8A8A"
_OWN_FIGURE = "bayes_lda figure"


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.6)) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.figure.set_gid(_OWN_FIGURE)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(name: Any, most: int = 40) -> str:
    """A long name loses its middle, since either end may be what tells it from others."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def wrapped(text: str, inches: float, size: str | float) -> str:
    points = FontProperties(size=size).get_size_in_points()
    return fill(text, max(int(inches * 72 / (0.54 * points)), 16), break_on_hyphens=False)


def inches(ax: Axes) -> tuple[float, float]:
    """About the width and height that the axes will have: a layout engine trims the margins."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width, height = box.width / ax.figure.dpi, box.height / ax.figure.dpi
    if not _root(ax).get_layout_engine():
        return width, height
    labels = ax.yaxis.get_tightbbox()
    spec = ax.get_subplotspec()
    gaps = 0.2 * (1 - 1 / spec.get_gridspec().ncols) if spec else 0
    return 1.2 * (1 + gaps) * width - (labels.width / ax.figure.dpi if labels else 0), height


def can_grow(ax: Axes) -> bool:
    """Whether the figure was made here, so that its size is nobody's choice."""
    return _root(ax).get_gid() == _OWN_FIGURE


def _root(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert isinstance(figure, Figure)
    return figure


def label_axes(ax: Axes, x: str, y: str) -> None:
    """Label the axes literally: a "$" in a user's name is not mathematics."""
    width, height = inches(ax)
    for axis, text, room in [(ax.xaxis, x, width), (ax.yaxis, y, max(0.7 * height, 2.5))]:
        label = wrapped(shortened(text, 100), room, axis.label.get_fontsize())
        axis.set_label_text(label, parse_math=False)


def caption(ax: Axes, text: str) -> None:
    """Set a note above the axes."""
    lines = wrapped(text, inches(ax)[0], "x-small")
    ax.set_title(lines, loc="right", fontsize="x-small", parse_math=False)


def make_room(ax: Axes, below: float = 0) -> None:
    """Keep the labels on the figure, with ``below`` more inches under them for a legend."""
    figure = _root(ax)
    if can_grow(ax):
        figure.set_figheight(figure.get_figheight() + below)
    if figure.get_layout_engine():
        return
    # With no layout engine, these axes give up the room, and no others move.
    box, whole = ax.get_position(original=True), ax.get_tightbbox()
    assert whole is not None
    spill = whole.transformed(ax.figure.transSubfigure.inverted()).padded(0.005)
    bottom = max(below * figure.dpi / ax.figure.bbox.height, -spill.y0)
    left, right = np.clip([-spill.x0, spill.x1 - 1], 0, 0.55 * box.width)
    bottom, top = np.clip([bottom, spill.y1 - 1], 0, [0.6 * box.height, 0.2 * box.height])
    ax.set_position(Bbox.from_extents(box.x0 + left, box.y0 + bottom, box.x1 - right, box.y1 - top))
    ax.set_in_layout(True)  # so that a later tight_layout still places them
