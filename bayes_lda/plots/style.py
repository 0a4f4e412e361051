"""Colours, axes and legends shared by the plots."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#555555")
_MARKERS = "o^sDvP<X>"
INK, BAND = "#1A1A1A", "#8A8A8A"

type Entry = tuple[Artist, str]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.6)) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label_axes(ax: Axes, x: str, y: str) -> None:
    """Label the axes literally: a "$" in a user's name is not mathematics."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def extend_legend(ax: Axes, entries: Sequence[Entry], **options: Any) -> None:
    """Add to the legend, keeping what earlier plots on these axes put in it.

    Matplotlib's own collection of labels would drop any that starts with an underscore.
    """
    known: dict[str, Any] = {}
    if old := ax.get_legend():
        known = dict(zip((t.get_text() for t in old.get_texts()), old.legend_handles, strict=True))
    known |= {text: handle for handle, text in entries}
    style: dict[str, Any] = {"fontsize": "small", "framealpha": 0.9, "edgecolor": "none"} | options
    legend = ax.legend(list(known.values()), list(known), **style)
    for text in [*legend.get_texts(), legend.get_title()]:
        text.set_parse_math(False)
