"""The confusion table."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_lda.analysis.performance.confusion import Confusion
from bayes_lda.plots.style import (
    INK,
    axes_or_new,
    caption,
    inches,
    label_axes,
    make_room,
    shortened,
)
from bayes_lda.support.printing import number, percent

_MOST_COUNTED, _MOST_NAMED = 20, 60  # classes


def confusion(result: Confusion, *, ax: Axes | None = None) -> Axes:
    """Draw the counts, shaded by their share of the true class, beside each class's sensitivity.

    Counts are written for up to 20 classes, and past 60 only some classes are named.

    Parameters
    ----------
    result : Confusion
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.confusion(bl.confusion(bl.loo(fit, X, y)))
    """
    counts, rate = result.counts.to_numpy(), result.sensitivity
    size = len(counts)
    named = np.arange(0, size, -(-size // _MOST_NAMED))
    names = [shortened(label, 24) for label in result.counts.index[named]]
    longest = 0.07 * max(map(len, names))  # inches
    side = float(np.clip(0.45 * size, 2.6, 8))
    ax = axes_or_new(ax, size=(side + longest + 2.3, side + 0.7 * longest + 1))
    font = float(np.clip(0.6 * 72 * min(inches(ax)) / len(named), 4, 9))

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for i, j in np.argwhere(counts) if size <= _MOST_COUNTED else ():
        ink = "white" if shares[i, j] > 0.55 else INK
        ax.text(j, i, number(counts[i, j]), ha="center", va="center", color=ink, fontsize=font)
    is_tight = longest * font / 9 > 0.8 * inches(ax)[0] / len(named)
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    )
    ax.set_xticks(named, names, parse_math=False, fontsize=font, **slant)
    ax.set_yticks(named, names, parse_math=False, fontsize=font)
    ax.spines[:].set_visible(False)
    label_axes(ax, "predicted class (shaded by its share of the row)", "true class")

    rates = [
        f"{rate.estimate[k]:.2f} ({rate.lower[k]:.2f} to {rate.upper[k]:.2f})"
        * bool(counts[k].any())
        for k in named
    ]
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(named, rates, fontsize=font)
    beside.set_ylabel(f"sensitivity, with {percent(rate.prob)} interval")
    beside.spines[:].set_visible(False)
    for axes in (ax, beside):
        axes.tick_params(length=0)
    accuracy, source = result.accuracy, result.source and f", {result.source}"
    bounds = f"({accuracy.lower:.2f} to {accuracy.upper:.2f})"
    caption(ax, f"Accuracy {accuracy.estimate:.2f} {bounds}{source}")
    make_room(ax)
    return ax
