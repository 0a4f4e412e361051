"""The default prior on the covariance: LKJ on the table's principal axes (eq. 6).

On the features' own axes, LKJ gives almost no mass to strong correlations, and pays for them by
shrinking every sd. On the principal axes the correlations are weak, whatever the table.
"""

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.model.parts import CovariancePrior
from bayes_lda.support.arrays import Floats

_BASE_SHAPE, _BASE_RATE = 0.5, 0.25
_SEPARATION_TILT = 0.33  # of the features: more inflates the sds, and less the log-odds


def principal_prior(moments: Moments, rank: int, eta: float) -> CovariancePrior:
    """The prior for ``moments`` in standard units, whose scatter has this rank."""
    p, dof = moments.n_features, moments.dof
    rank = int(np.clip(dof, 1, rank))
    eigenvalues, directions = _principal_axes(moments.root / np.sqrt(dof), rank)
    variances = shrunk_eigenvalues(eigenvalues, rank, dof)

    # A tilt a makes the posterior mean precision along an axis (1 - a / dof) / eigenvalue.
    tilt = dof * (1 - eigenvalues / variances)
    # The leading axes set the features' sds, which uncertain correlations would inflate.
    tilt[:rank] -= min(p - 1, rank) * np.linspace(1, 0, rank)
    if rank == p:
        separation = np.square(moments.between_root @ directions).sum(axis=0) / eigenvalues
        tilt += _separation_tilt(tilt, separation, variances, dof)

    largest_shape = eta + (p - 1) / 2
    shape = np.minimum(_BASE_SHAPE + np.maximum(tilt, 0) / 2, largest_shape)
    rate = _BASE_RATE * np.minimum(variances, 1) + np.maximum(-tilt, 0) / 2
    # The axes that no row spans are arbitrary. This shape is the same for any choice of them.
    shape[rank:] = largest_shape
    rate[rank:] = max(largest_shape - dof / 2, _BASE_RATE)
    sds = np.sqrt(variances)
    return CovariancePrior(eta, shape, rate, directions * sds, (directions / sds).T)


def shrunk_eigenvalues(eigenvalues: Floats, rank: int, dof: float) -> Floats:
    """The true variance along each principal axis of a correlation matrix, in falling order.

    This is the quadratic-inverse shrinkage of Ledoit and Wolf (2022), "Quadratic shrinkage for
    large covariance matrices", Bernoulli 28(3). Under two rows a feature it is noisy, and is
    moved towards 1.
    """
    from scipy.optimize import isotonic_regression

    p = len(eigenvalues)
    ratio = p / (dof if rank == p else rank)
    inverse = 1 / eigenvalues[:rank]
    bandwidth = min(ratio, 1 / ratio) ** 0.7 / p**0.35
    # The real part is Stein's shrinker, smoothed, and the imaginary part its conjugate.
    kernel = inverse / (inverse * (1 - 1j * bandwidth) - inverse[:, None])
    shrinker = kernel.mean(axis=1)
    if rank == p:
        shrunk = 1 / (inverse * np.abs(1 - ratio + ratio * shrinker) ** 2)
    else:
        unspanned = 1 / ((ratio - 1) * inverse.mean())
        shrunk = np.append(1 / (inverse * np.abs(shrinker) ** 2), np.full(p - rank, unspanned))
    shrunk = np.exp(isotonic_regression(np.log(shrunk / shrunk.mean()), increasing=False).x)
    scarcity = np.clip(2 - dof / p, 0, 1)
    weight = (scarcity * linear_shrinkage(np.square(eigenvalues).sum(), p, dof)) ** 2
    return (1 - weight) * shrunk + weight


def linear_shrinkage(squares: float, p: int, dof: float) -> float:
    """Ledoit and Wolf's intensity (eq. 7), from the sum of a correlation matrix's squares.

    This is the form for normal data of Chen, Wiesel, Eldar and Hero (2010), "Shrinkage
    algorithms for MMSE covariance estimation".
    """
    if squares <= p * (1 + 1e-12):
        return 1.0
    return float(np.clip(((dof - 2) / dof * squares + p**2) / ((dof + 2) * (squares - p)), 0, 1))


def _principal_axes(root: Floats, rank: int) -> tuple[Floats, Floats]:
    """Eigenvalues and eigenvectors (as columns) that rounding cannot flip or turn."""
    p = root.shape[1]
    _, sds, axes = np.linalg.svd(root, full_matrices=False)
    probes = np.random.default_rng(0).standard_normal((p, p))
    directions = np.linalg.qr(np.hstack([axes[:rank].T, probes[:, rank:]]))[0]
    directions *= np.where(np.vecdot(directions.T, probes.T) < 0, -1, 1)
    return np.pad(sds[:rank] ** 2, (0, p - rank)), directions


def _separation_tilt(tilt: Floats, separation: Floats, variances: Floats, dof: float) -> Floats:
    """Extra tilt for the axes that separate the classes, whose precision sets the log-odds."""
    p = len(tilt)
    shares = separation / (separation.sum() or 1)
    shortfall = min(_SEPARATION_TILT * (p - 1), dof - p) - shares @ tilt
    if shortfall <= 0 or not shares.any():
        return np.zeros(p)
    weights = shares / variances**0.25  # small axes cost the sds least
    return np.minimum(shortfall * weights / (weights @ shares), 0.7 * (dof - tilt))
