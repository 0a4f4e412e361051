"""ROC and calibration curves. Repeated calls on one ``ax`` overlay them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_lda.analysis.performance.calibration import Calibration
from bayes_lda.analysis.performance.operating import OperatingPoint
from bayes_lda.analysis.performance.roc import RocBand
from bayes_lda.plots.legend import Entry, extend_legend, line_key, patch_key
from bayes_lda.plots.style import BAND, INK, axes_or_new, colour, label_axes, marker, shortened
from bayes_lda.support.intervals import Interval
from bayes_lda.support.printing import percent

_CURVE = "bayes_lda curve"
_DASHES = ("solid", "dashed", "dashdot")


def roc(
    band: RocBand,
    *,
    label: str | None = None,
    points: OperatingPoint | Sequence[OperatingPoint] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw an ROC curve and its band.

    Parameters
    ----------
    band : RocBand
    label : str, optional
        By default the positive class.
    points : OperatingPoint or several, optional
        Marked with their intervals.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.roc(bl.roc_band(bl.loo(fit, X, y), positive=2))
    """
    ax, index = _unit_square(ax)
    pen: dict[str, Any] = {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
    ax.fill_between(band.fpr, band.lower, band.upper, color=colour(index), alpha=0.13, linewidth=0)
    ax.plot(band.fpr, np.transpose([band.lower, band.upper]), linewidth=0.5, alpha=0.7, **pen)
    ax.plot(np.append(0, band.fpr), np.append(0, band.tpr), gid=_CURVE, **pen)
    name = _name(band, label)
    auc = band.auc
    entries: list[Entry] = [
        (patch_key(BAND, 0.4), band.description),
        (line_key(**pen), f"{name}: AUC {auc.estimate:.3f} ({auc.lower:.3f} to {auc.upper:.3f})"),
    ]
    marked = len(ax.containers)
    for i, point in enumerate([points] if isinstance(points, OperatingPoint) else points, marked):
        hit, clear = point.sensitivity, point.specificity
        style: dict[str, Any] = {
            "color": INK,
            "marker": marker(i),
            "markersize": 5,
            "linestyle": "",
        }
        ax.errorbar(1 - clear.estimate, hit.estimate, _arms(hit), _arms(clear)[::-1], lw=1, **style)
        text = f"{point.rule}, with {percent(hit.prob)} intervals"
        entries.append((line_key(**style), text))
    label_axes(ax, "false positive rate (1 - specificity)", "true positive rate (sensitivity)")
    extend_legend(ax, entries)
    return ax


def calibration(result: Calibration, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw observed frequency against predicted probability.

    Parameters
    ----------
    result : Calibration
    label : str, optional
        By default the positive class.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.calibration(bl.calibration(bl.loo(fit, X, y), positive=2))
    """
    ax, index = _unit_square(ax)
    observed = result.observed
    style: dict[str, Any] = {"color": colour(index), "marker": marker(index)}
    ax.vlines(result.predicted, observed.lower, observed.upper, color=colour(index), linewidth=1)
    ax.plot(result.predicted, observed.estimate, linestyle="", gid=_CURVE, **style)
    label_axes(ax, "predicted probability", "observed frequency")
    entry = (
        line_key(linestyle="", **style),
        f"{_name(result, label)}, with {percent(observed.prob)} intervals",
    )
    extend_legend(ax, [entry])
    return ax


def _name(result: RocBand | Calibration, label: str | None) -> str:
    name = shortened(result.positive if label is None else label, 60)
    return f"{name}, {result.source}" if result.source else name


def _unit_square(ax: Axes | None) -> tuple[Axes, int]:
    """The axes, and how many curves they already hold."""
    ax = axes_or_new(ax, size=(5.2, 5))
    index = sum(line.get_gid() == _CURVE for line in ax.lines)
    if not index:
        ax.plot([0, 1], [0, 1], color=BAND, linewidth=0.8, linestyle="dotted")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax, index


def _arms(interval: Interval) -> list[list[float]]:
    return [[interval.estimate - interval.lower], [interval.upper - interval.estimate]]
