"""Find the columns that the observed cells say too little about.

Left in, they would hold EM and the samplers back without end, and add next to nothing.
"""

import numpy as np

from bayes_lda.data.completion import complete, is_wide
from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, Indices, group_by_pattern, symmetric_inverse
from bayes_lda.support.printing import listing

_LEAST_OBSERVED = 0.05
_LEAST_INFORMATION = 0.025  # of what complete rows would give
_RIDGE = 3e-3  # so that columns which are nearly collinear in every row do not count as hidden

type Reasons = dict[int, str]
"""For each column to ignore, why."""


def scarce_columns(table: Table, small_class: float) -> Reasons:
    """Columns with too few cells overall, or in some class of more than ``small_class`` rows."""
    counts, sizes = table.observed[0], table.class_sizes
    n = sizes.sum()
    cells = counts.sum(axis=0)
    needed = len(sizes) + 2 + (0 if is_wide(table) else table.n_features)
    too_few = cells < max(min(needed, n / 2), _LEAST_OBSERVED * n)
    lacking = (counts < _LEAST_OBSERVED * sizes[:, None]) & (sizes[:, None] > small_class)
    reasons = {}
    for j in np.flatnonzero(cells.astype(bool) & (too_few | lacking.any(axis=0))).tolist():
        k = lacking[:, j].argmax()
        reasons[j] = (
            f"observed in only {cells[j]:,.0f} of {n:,.0f} rows"
            if too_few[j]
            else f"observed in {counts[k, j]:,.0f} of the {sizes[k]:,.0f} rows of class "
            f"{listing(table.classes[[k]])}"
        )
    return reasons


def unpaired_columns(table: Table, names: np.ndarray) -> Reasons:
    """Columns that hardly vary where another is observed, as its missing-value indicator does."""
    if not table.has_gaps or is_wide(table) or table.class_sizes.sum() < 3 * table.n_features:
        return {}
    rough = complete(table)
    centre, scale = rough.grand_mean, np.linalg.norm(rough.root, axis=0)
    rows = table.rescale(centre, scale).as_rows()
    moments = rough.rescale(centre, scale)
    scatter = moments.root.T @ moments.root + _RIDGE * np.eye(len(scale))
    residuals = rows.residuals(moments.means[None], symmetric_inverse(scatter)[None])[0]
    observed_share = table.observed[0].sum(axis=0) / moments.n

    separation = _separation(table)
    reasons: Reasons = {}
    live = np.arange(len(scale))
    whitener = _whitener(scatter)
    # A category's dummies share their gaps, and are judged together, the scarcest first.
    groups = sorted(group_by_pattern(rows.missing.T), key=lambda group: observed_share[group[0]])
    for group in groups:
        seen = ~rows.missing[:, group[0]]
        if seen.all() or all(j in reasons for j in group):
            continue
        if len(reasons) != len(scale) - len(live):
            live = np.delete(np.arange(len(scale)), list(reasons))
            whitener = _whitener(scatter[np.ix_(live, live)])
        design = rows.design[seen]
        beside = residuals[seen][:, live]
        hidden = _hidden_directions(design, beside, whitener)
        others = ~np.isin(live, group)
        if not (hidden.size and others.any()):
            continue
        unpaired = live[others][_leading(hidden[others])]
        # One side must go. An indicator that tells more of the class than its column does stays.
        tells_more = separation[unpaired].sum() > max(separation[group].sum(), 10 * len(unpaired))
        if tells_more or observed_share[group[0]] < 0.5:
            reason = f"too seldom observed where {listing(names[unpaired], most=3)} vary"
            reasons |= dict.fromkeys(group.tolist(), reason)
        else:
            reason = f"hardly varies where {names[group[0]]!r} is observed"
            reasons |= dict.fromkeys(unpaired.tolist(), reason)
    return reasons


def _separation(table: Table) -> Floats:
    """Each column's F statistic between the classes, on its own cells."""
    counts, means, sds = table.observed
    offsets = means - np.average(means, axis=0, weights=counts)
    return (counts * offsets**2).sum(axis=0) / sds**2 / (len(counts) - 1)


def _whitener(scatter: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(scatter))


def _hidden_directions(design: Floats, residuals: Floats, whitener: Floats) -> Floats:
    """(features, directions): those in which these rows have almost none of the whole scatter."""
    sizes = np.linalg.norm(design, axis=0)
    class_totals = design.T @ residuals / np.maximum(sizes, 1e-6)[:, None]
    own_scatter = (
        residuals.T @ residuals - class_totals.T @ class_totals + _RIDGE / 2 * np.eye(len(whitener))
    )
    shares, directions = np.linalg.eigh(whitener @ own_scatter @ whitener.T)
    return whitener.T @ directions[:, shares < _LEAST_INFORMATION]


def _leading(directions: Floats) -> Indices:
    """One feature for each direction, such that none of them is left without those features."""
    from scipy.linalg import qr

    return qr(directions.T, mode="r", pivoting=True)[1][: directions.shape[1]]
