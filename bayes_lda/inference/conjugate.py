"""Exact draws under the conjugate inverse-Wishart prior (eq. 11, 12)."""

import numpy as np
from scipy.special import gammaln

from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.draws.conjugate import ConjugateDraws, InverseWishartLaw
from bayes_lda.draws.covariance import FactoredCovariance
from bayes_lda.model.scaling import class_contrasts
from bayes_lda.support.arrays import CACHE_VALUES, Floats, blocks, triangular_root
from bayes_lda.support.randomness import wishart_root


def conjugate_draws(
    training: Training, strength: float | None, count: int, rng: np.random.Generator
) -> ConjugateDraws:
    if training.table.has_gaps:
        raise ValueError(
            "X has missing cells, and InverseWishartPrior has no exact draws for them. Use "
            "LKJPrior, or impute first, as with sklearn.impute.SimpleImputer."
        )
    moments, units = training.moments, training.units
    law = conjugate_law(moments, strength, int(rng.integers(2**63)))
    means = draw_means(law, count, rng)
    coef = law.draw_coef(means, np.ones(moments.n_features, dtype=bool)) / units.scale
    pi = rng.dirichlet(moments.counts + 1, count)
    return ConjugateDraws(units, pi, units.restore(means), coef, law)


def conjugate_law(moments: Moments, strength: float | None, seed: int) -> InverseWishartLaw:
    """The posterior, with the prior's ``strength`` chosen from the data if it is None."""
    n, p = moments.n, moments.n_features
    basis, sds = class_contrasts(moments.counts)
    prior_rows = np.append(0, 1 / (sds[1:] ** 2 * _between_variance(moments)))
    contrasts = np.linalg.solve(basis, moments.means)
    kept_share = 1 / (1 + prior_rows)[:, None]
    root = triangular_root(moments.root, np.sqrt(1 - kept_share[1:]) * contrasts[1:])
    if strength is None:
        strength = _likeliest_strength(np.linalg.svd(root, compute_uv=False) ** 2, n - 1, p)
    return InverseWishartLaw(
        scale=FactoredCovariance(root, strength),
        dof=strength + p + n,
        location=basis @ (kept_share * contrasts),
        mixing=np.linalg.inv(basis) / np.sqrt(kept_share),
        seed=seed,
    )


def draw_means(law: InverseWishartLaw, draws: int, rng: np.random.Generator) -> Floats:
    """Draw the class means from their marginal, a matrix Student t."""
    n_classes, p = law.location.shape
    means = np.empty((draws, n_classes, p))
    for block in blocks(draws, 8 * CACHE_VALUES // law.location.size):
        size = block.stop - block.start
        root = wishart_root(rng, law.dof - p + n_classes, n_classes, (size,))
        noise = law.scale.power(rng.standard_normal((size, n_classes, p)), 0.5)
        means[block] = law.location + np.linalg.inv(root @ law.mixing) @ noise
    return means


def _between_variance(moments: Moments) -> float:
    """The analysis-of-variance estimate of the class means' spread, kept away from zero."""
    counts, p = moments.counts, moments.n_features
    excess = np.square(moments.between_root).sum() / p - (len(counts) - 1)
    return float(1 / p + max(excess, 0) / (counts.sum() - counts @ counts / counts.sum()))


def _likeliest_strength(eigenvalues: Floats, rows: float, p: int) -> float:
    from scipy.optimize import minimize_scalar

    def loss(log_strength: float) -> float:
        strength = np.exp(log_strength)
        halves = (strength + 2 + np.arange(p)) / 2
        constant = (gammaln(halves + rows / 2) - gammaln(halves)).sum()
        misfit = (strength + p + 1 + rows) * np.log1p(eigenvalues / strength).sum()
        return float((misfit + rows * p * log_strength) / 2 - constant)

    bounds = np.log([1e-3, 1e3 * rows])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-8}).x))
