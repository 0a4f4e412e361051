"""The class moments that a table is expected to have had without its gaps."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, symmetric_inverse
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.printing import listing

_TOLERANCE = 1e-10
_SAMPLING_ERRORS = 0.03
_CHEAP_WORK = 1e9
_MAX_ROUNDS, _ROUGH_ROUNDS = 500, 4
_RIDGE_PASSES = 12


def is_wide(table: Table) -> bool:
    """Whether EM, which forms and inverts the covariance, would be slow or ill-determined."""
    p = table.n_features
    return p > 300 or p > max(40, table.class_sizes.sum() / 2)


def complete(table: Table, names: list[str] | None = None) -> Moments:
    """Return the expected moments. Without ``names`` to warn about, a rough answer will do."""
    if not table.has_gaps:
        return table.complete
    _, means, sds = table.observed
    centre = means.mean(axis=0)
    scale = np.where(sds > 0, sds, 1)
    standard = table.rescale(centre, scale)
    start = (means - centre) / scale
    means, root = _by_ridge(standard, start) if is_wide(table) else _by_em(standard, start, names)
    return Moments(table.class_sizes, centre + means * scale, root * scale)


def _by_em(table: Table, means: Floats, names: list[str] | None) -> tuple[Floats, Floats]:
    """The maximum-likelihood estimate (eq. 10).

    With few complete rows the likelihood can grow without bound towards a singular covariance, so
    the E step then shrinks the correlations a little. A rough answer always does, and stops
    early: it is safe on redundant columns.
    """
    whole, gaps, sizes = table.complete, table.incomplete, table.class_sizes
    n, p = sizes.sum(), table.n_features
    missing_share = gaps.counts @ gaps.missing.mean(axis=1) / n
    ridge = float(missing_share * p / (n + p))
    if names is None:
        ridge = max(ridge, 1e-3)
    elif whole.dof >= 2 * p and np.linalg.matrix_rank(whole.root, rtol=1e-6) == p:
        ridge = 0

    known_scatter = whole.root.T @ whole.root

    def em_step(estimate: Floats) -> Floats:
        means, covariance = np.split(estimate, [len(sizes)])
        precision = symmetric_inverse(covariance + ridge * np.eye(p))
        residuals = gaps.residuals(means[None], precision[None])[0]
        offsets = whole.means - means
        step = (whole.counts[:, None] * offsets + gaps.design.T @ residuals) / sizes[:, None]
        scatter = known_scatter + (offsets.T * whole.counts) @ offsets
        scatter += residuals.T @ residuals + gaps.conditional_scatter(precision)
        scatter -= (step.T * sizes) @ step
        return np.vstack([means + step, scatter / n])

    # Digits far below the sampling error are worth having only while they come cheaply.
    enough = _SAMPLING_ERRORS / np.sqrt(n)
    cheap_rounds = _CHEAP_WORK / (len(gaps) * p**2 + p**3)
    estimate = np.vstack([means, np.eye(p)])
    for round_ in range(_MAX_ROUNDS if names else _ROUGH_ROUNDS):
        estimate, changes = _extrapolated(em_step, estimate)
        if changes.max() < (_TOLERANCE if round_ < cheap_rounds else enough):
            break
    if names and changes.max() > enough:
        moving = np.array(names)[(changes > enough) & gaps.missing.any(axis=0)]
        warnings.warn(
            f"EM for the missing cells of {listing(moving)} still moved by {changes.max():.1g} sd "
            "at its last step. Drop those of them that are mostly missing.",
            ConvergenceWarning,
            stacklevel=7,
        )
    means, covariance = np.split(estimate, [len(sizes)])
    variances, axes = np.linalg.eigh(n * covariance)
    variances[variances < 1e-14 * variances[-1]] = 0
    return means, np.sqrt(variances)[:, None] * axes.T


def _extrapolated(step: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """Three EM steps with a leap along their path, and how far the last moved in each column.

    This is SQUAREM: Varadhan and Roland (2008), Scandinavian Journal of Statistics 35(2).
    """
    second = step(first := step(start))
    velocity = first - start
    turn = second - 2 * first + start
    length = np.clip(np.linalg.norm(velocity) / (np.linalg.norm(turn) or np.inf), 1, 30)
    leap = start + 2 * length * velocity + length**2 * turn
    p = start.shape[1]
    try:  # a leap that cuts some variance to a quarter or less has gone too far
        np.linalg.cholesky(leap[-p:] - second[-p:] / 4)
    except np.linalg.LinAlgError:
        leap = second
    third = step(leap)
    return third, np.abs(third - leap).max(axis=0)


def _by_ridge(table: Table, means: Floats) -> tuple[Floats, Floats]:
    """Fill each row's gaps by a ridge regression fitted to the other rows, in a few passes.

    The row itself is left out, since with more features than rows it would only confirm its own
    fill. No features x features matrix is formed.
    """
    gaps = table.incomplete
    values = np.where(gaps.missing, gaps.design @ means, gaps.values)
    # Where rows are plentiful, one row's fill hardly affects another's.
    passes = _RIDGE_PASSES if table.class_sizes.sum() < 10 * table.n_features else 2
    for remaining in reversed(range(passes + 1)):
        moments = table.complete.merge(Moments.of(ScaledRows(gaps.design, values, gaps.counts)))
        if not remaining:
            break
        scatter = _ridged(moments)
        residuals = values - gaps.design @ moments.means
        for row, residual, pull, missing in zip(
            values, residuals, scatter.power(residuals, -1), gaps.missing, strict=True
        ):
            solved = scatter.solve_block(np.flatnonzero(missing), pull[missing])
            row[missing] -= solved / (1 - residual @ pull + solved @ pull[missing])
    return moments.means, moments.root


def _ridged(moments: Moments) -> FactoredCovariance:
    """The scatter, with a ridge at the level of its noise."""
    gram = moments.root @ moments.root.T
    rank = int(np.clip(moments.dof, 1, len(gram)))
    variances = np.linalg.eigvalsh(gram)[-rank:]
    noise = np.median(variances) * min(1, moments.n_features / moments.n)
    return FactoredCovariance(moments.root, float(max(noise, 1e-9 * variances[-1])))
