"""The comparison of two fits, and the checks of the assumptions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_lda.analysis.checks.assumptions import AssumptionChecks, Check
from bayes_lda.analysis.explanation.comparison import Comparison
from bayes_lda.plots.legend import Entry, extend_legend, line_key, patch_key
from bayes_lda.plots.style import (
    BAND,
    INK,
    axes_or_new,
    colour,
    inches,
    label_axes,
    shortened,
    wrapped,
)
from bayes_lda.support.printing import percent

_MOST_TERMS = 40


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the plug-in coefficients beside the posterior's intervals, per within-class sd.

    Past 40 coefficients, the largest are shown.

    Parameters
    ----------
    result : Comparison
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.comparison(bl.compare(bl.PluginLDA().fit(X, y), fit, X, y))
    """
    table = result.standardised
    if table.empty:
        raise ValueError(
            "A curved fit has no coefficients to draw, nor have fits of different features. Use "
            "plots.boundary(plugin=)."
        )
    table = table.iloc[np.sort(np.argsort(-table["bayes"].abs().to_numpy())[:_MOST_TERMS])]
    ax = axes_or_new(ax, size=(6.4, 1.8 + 0.25 * len(table)))
    places = np.arange(len(table))
    ax.axvline(0, color=BAND, linewidth=0.8, linestyle="dotted")
    ax.hlines(places, table["lower"], table["upper"], color=colour(0))
    dot: dict[str, Any] = {"marker": "o", "color": colour(0)}
    cross: dict[str, Any] = {"marker": "x", "color": colour(1), "markeredgewidth": 1.6, "ls": ""}
    ax.plot(table["bayes"], places, linestyle="", **dot)
    ax.plot(table["plugin"], places, **cross)
    entries: list[Entry] = [
        (line_key(**dot), f"posterior mean and {percent(result.prob)} interval"),
        (line_key(**cross), "plug-in"),
    ]
    several = len(result.standardised.index.unique("score")) > 1
    names = [
        f"{shortened(score, 16)}: {shortened(term, 24)}" if several else shortened(term)
        for score, term in table.index
    ]
    ax.set_yticks(places, names, parse_math=False)
    ax.set_ylim(len(table) - 0.5, -0.5)
    label_axes(ax, "change in log-odds for one within-class sd", "")
    extend_legend(ax, entries)
    return ax


def shared_covariance(checks: AssumptionChecks, *, ax: Axes | None = None) -> Axes:
    """Draw how much the classes' covariances differ, beside data replicated from the model.

    Parameters
    ----------
    checks : AssumptionChecks
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.shared_covariance(bl.check_assumptions(fit, X, y))
    """
    ax, check = axes_or_new(ax), checks.shared_covariance
    ax.hist(check.replicated, 30, color=BAND, alpha=0.6)
    ax.axvline(check.observed, color=colour(1), linewidth=2)
    label_axes(ax, "difference between the classes' covariances", "replicates")
    _title(ax, check)
    data = line_key(color=colour(1), linewidth=2)
    extend_legend(ax, [(patch_key(BAND, 0.6), "replicated from the model"), (data, "the data")])
    return ax


def normality(checks: AssumptionChecks, *, ax: Axes | None = None) -> Axes:
    """Draw the rows' sorted distances from their class means against those the model expects.

    Parameters
    ----------
    checks : AssumptionChecks
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = bl.plots.normality(bl.check_assumptions(fit, X, y))
    """
    ax, expected = axes_or_new(ax), checks.expected_distances
    band = ax.fill_between(expected.estimate, expected.lower, expected.upper, color=BAND, alpha=0.4)
    band.set_linewidth(0)
    ax.plot(expected.estimate, expected.estimate, color=INK, linewidth=0.8)
    ax.plot(expected.estimate, checks.distances, ".", color=colour(1), markersize=4)
    label_axes(ax, "expected Mahalanobis distance", "observed Mahalanobis distance")
    _title(ax, checks.normality)
    replicates = patch_key(BAND, 0.4), f"{percent(expected.prob)} of replicates (pointwise)"
    data = line_key(color=colour(1), marker=".", linestyle=""), "the data"
    extend_legend(ax, [replicates, data])
    return ax


def _title(ax: Axes, check: Check) -> None:
    ax.set_title(wrapped(check.verdict, inches(ax)[0], "medium"), fontsize="medium")
