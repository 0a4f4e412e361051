"""The legend, which lies under the axes, where it can cover no row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation

from bayes_lda.plots.style import can_grow, inches, make_room, wrapped

_MANY_ENTRIES = 16
_SHRINKING = (1, 0.85, 0.7, 0.6, 0.5)
_KEY_EMS, _GAP_EMS = 2.8, 1.2  # a handle with its padding, and between columns
_KEY = "bayes_lda key"

type Entry = tuple[Artist, str]


def line_key(**style: Any) -> Line2D:
    return Line2D([], [], **style)


def patch_key(colour: Any, alpha: float) -> Rectangle:
    return Rectangle((0, 0), 0, 0, facecolor=colour, alpha=alpha, linewidth=0)


def extend_legend(ax: Axes, entries: Sequence[Entry]) -> None:
    """Add to the legend, keeping what earlier plots on these axes put in it.

    The keys join the axes, empty and labelled, so that a later ``ax.legend()`` finds them too.
    """
    known = ax.get_legend_handles_labels()[1]
    for key, text in entries:
        # Matplotlib reads "$" as mathematics, and skips a label that starts with an underscore.
        label = " " * text.startswith("_") + text.replace("$", r"\$")
        if label not in known:
            ax.add_artist(key).set(label=label, in_layout=False, gid=_KEY)
    earlier = _height(ax.get_legend())
    make_room(ax)
    most = 3.0 if can_grow(ax) else 0.45 * (inches(ax)[1] + earlier)
    for factor in _SHRINKING:
        size = factor * FontProperties(size="small").get_size_in_points()
        legend = _placed(ax, size, _columns(_placed(ax, size, 1), inches(ax)[0] * ax.figure.dpi))
        if _height(legend) <= most or len(legend.get_texts()) <= _MANY_ENTRIES:
            break
    make_room(ax, _height(legend) - earlier)


def _placed(ax: Axes, size: float, columns: int) -> Legend:
    keys, labels = ax.get_legend_handles_labels()
    room = inches(ax)[0] - 0.5
    line = min(room, 1.6) if len(keys) > _MANY_ENTRIES else room
    texts = [
        wrapped(label.replace(r"\$", "$").lstrip(), line, size) if key.get_gid() == _KEY else label
        for key, label in zip(keys, labels, strict=True)
    ]
    axis = ax.xaxis.get_tightbbox()
    drop = 0 if axis is None else (ax.bbox.y0 - axis.y0) / ax.figure.dpi
    legend = ax.legend(
        keys,
        texts,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        ncols=columns,
        fontsize=size,
        columnspacing=_GAP_EMS,
        frameon=False,
    )
    for key, text in zip(keys, legend.get_texts(), strict=True):
        text.set_parse_math(key.get_gid() != _KEY)
    return legend


def _columns(legend: Legend, room: float) -> int:
    """The fewest columns that give the fewest rows, within ``room`` pixels."""
    texts = legend.get_texts()
    em = float(texts[0].get_fontsize()) * legend.figure.dpi / 72
    widths = np.array(
        [text.get_window_extent().width + (_KEY_EMS + _GAP_EMS) * em for text in texts]
    )
    fitting = [
        count
        for count in range(1, min(len(texts), 12) + 1)
        if count == 1 or sum(map(max, np.array_split(widths, count))) <= room + _GAP_EMS * em
    ]
    return min(fitting, key=lambda count: -(-len(texts) // count))


def _height(legend: Legend | None) -> float:
    return 0 if legend is None else legend.get_window_extent().height / legend.figure.dpi
