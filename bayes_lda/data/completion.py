"""Expected class moments of a table with missing cells, by EM."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayes_lda.data.moments import Moments
from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, symmetric_inverse

_TOLERANCE = 1e-10
_MAX_STEPS = 2000


def observed_moments(table: Table) -> tuple[Floats, Floats, Floats]:
    """Counts and means (classes, features) and within-class sds, each from a column's own cells.

    A class in which a column is never seen takes the column's overall mean.
    """
    if not table.has_gaps:
        moments = table.complete
        counts = np.broadcast_to(moments.counts[:, None], moments.means.shape)
        return counts, moments.means, np.linalg.norm(moments.root, axis=0) / np.sqrt(counts.sum(0))
    rows = table.as_rows()
    seen, values = ~rows.missing, np.nan_to_num(rows.values)
    counts, totals = np.square(rows.design).T @ seen, rows.design.T @ values
    column_counts = np.where(counts.any(axis=0), counts.sum(axis=0), 1)
    overall = np.tile(totals.sum(axis=0) / column_counts, (len(counts), 1))
    means = np.divide(totals, counts, out=overall, where=counts > 1e-12)
    residuals = (values - rows.design @ means) * seen
    return counts, means, np.linalg.norm(residuals, axis=0) / np.sqrt(column_counts)


def complete(table: Table, rough: bool = False) -> Moments:
    """Return the moments that the table is expected to have had without its gaps (eq. 10).

    The fixed point is the maximum-likelihood estimate. With few complete rows the likelihood can
    grow without bound towards a singular covariance, so the E step then shrinks the correlations
    a little. ``rough`` always does, and stops early: it is safe on redundant columns.
    """
    if not table.has_gaps:
        return table.complete
    _, means, sds = observed_moments(table)
    centre, scale = means.mean(axis=0), np.where(sds > 0, sds, 1)
    table = table.rescale(centre, scale)
    scaled, gaps, sizes = table.complete, table.incomplete, table.class_sizes
    n, p = sizes.sum(), len(scale)
    ridge = float(gaps.counts @ gaps.missing.mean(axis=1) / n * p / (n + p))
    if rough:
        ridge = max(ridge, 1e-3)
    elif scaled.dof >= 2 * p and np.linalg.matrix_rank(scaled.root, rtol=1e-6) == p:
        ridge = 0

    whole = scaled.root.T @ scaled.root
    means, covariance = (means - centre) / scale, np.eye(p)
    for _ in range(20 if rough else _MAX_STEPS):
        precision = symmetric_inverse(covariance + ridge * np.eye(p))
        residuals = gaps.residuals(means[None], precision[None])[0]
        offsets = scaled.means - means
        step = (scaled.counts[:, None] * offsets + gaps.design.T @ residuals) / sizes[:, None]
        scatter = whole + (offsets.T * scaled.counts) @ offsets - (step.T * sizes) @ step
        scatter += residuals.T @ residuals + gaps.conditional_scatter(precision)
        change = max(np.abs(step).max(), np.abs(scatter / n - covariance).max())
        means, covariance = means + step, scatter / n
        if change < _TOLERANCE:
            break
    if change > 1e-4 and not rough:
        warnings.warn(
            f"EM for the missing cells still moved by {change:.1g} sd at its last step. Drop "
            "columns that are almost wholly missing.",
            ConvergenceWarning,
            stacklevel=2,
        )
    variances, axes = np.linalg.eigh(n * covariance)
    variances[variances < 1e-14 * variances[-1]] = 0
    root = np.sqrt(variances)[:, None] * axes.T * scale
    return Moments(sizes, centre + means * scale, root)
