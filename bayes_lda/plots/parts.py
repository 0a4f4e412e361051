"""The parts of one row's log-odds."""

import numpy as np
from matplotlib.axes import Axes

from bayes_lda.analysis.explanation.parts import Explanation, headline, largest_parts
from bayes_lda.data.validation import check_count
from bayes_lda.plots.legend import Entry, extend_legend, line_key, patch_key
from bayes_lda.plots.style import (
    BAND,
    INK,
    axes_or_new,
    colour,
    inches,
    label_axes,
    make_room,
    shortened,
    wrapped,
)
from bayes_lda.support.printing import number, percent

_MOST_PARTS = 12


def explanation(result: Explanation, row: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw the largest parts of one row's log-odds, with their intervals.

    Parameters
    ----------
    result : Explanation
    row : int
        Its position among the rows that were explained.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.explanation(bl.explain(fit, X[70:71]))
    """
    check_count("row", row, 0, len(result.first) - 1)
    table = largest_parts(result, row, _MOST_PARTS)
    n_features = result.values.shape[1]
    is_feature = np.arange(len(table)) < (
        n_features if len(table) == n_features + 1 else _MOST_PARTS
    )
    places, parts = np.arange(len(table)), table["estimate"].to_numpy()
    ax = axes_or_new(ax, size=(6.4, 1.2 + 0.28 * len(table)))
    sides = [colour(int(part < 0)) for part in parts]
    ax.barh(places, parts, 0.65, color=sides, alpha=0.6, linewidth=0)
    ax.hlines(places, table["lower"], table["upper"], color=INK, linewidth=1)
    ax.axvline(0, color=BAND, linewidth=0.8)
    ax.use_sticky_edges = False
    names = [
        f"{shortened(name, 30)}{_value(value)}" if own else name
        for name, value, own in zip(table.index, table["value"], is_feature, strict=True)
    ]
    ax.set_yticks(places, names, parse_math=False)
    ax.set_ylim(len(table) - 0.5, -0.5)
    label_axes(ax, "part of the log-odds", "")
    make_room(ax)
    lines = headline(result, row).rsplit(", ", 1)
    title = "\n".join(wrapped(line, inches(ax)[0], "small") for line in lines)
    ax.set_title(title, fontsize="small", parse_math=False)
    entries: list[Entry] = [
        (patch_key(colour(k), 0.6), f"for {shortened(labels[row])}")
        for k, labels in enumerate([result.first, result.second])
    ]
    if table["lower"].notna().any():
        entries.append((line_key(color=INK, linewidth=1), f"{percent(result.parts.prob)} interval"))
    extend_legend(ax, entries)
    return ax


def _value(value: float) -> str:
    return " (missing)" if np.isnan(value) else f" = {number(value)}"
