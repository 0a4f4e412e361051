"""The Gibbs steps for the covariance Omega, given the scatter of n rows about the class means.

Its conditional density is the likelihood times the prior in ``CovariancePrior``::

    |Omega|^(eta - 1 - n/2) exp(-tr(S Omega^-1)/2) prod_j Omega_jj^-power_j exp(-rate_j Omega_jj)
"""

import numpy as np

from bayes_lda.model.parts import CovariancePrior
from bayes_lda.support.arrays import Floats, symmetric_inverse
from bayes_lda.support.randomness import wishart_root


def draw_shared_precision(
    rng: np.random.Generator,
    covariance: Floats,
    precision: Floats,
    scatter: Floats,
    n: float,
    prior: CovariancePrior,
) -> Floats:
    """All the steps in turn. Returns the inverse of the new covariance."""
    if extra := prior.latent_rows(n):
        covariance = reflect_sds(rng, covariance, precision, scatter, n, prior)
        scatter = scatter + draw_latent_scatter(rng, covariance, extra)
    return draw_precision(rng, covariance, scatter, n + extra, prior)


def draw_rates(rng: np.random.Generator, covariance: Floats, prior: CovariancePrior) -> Floats:
    """Draw Lambda's diagonal, given which the prior is ``|Omega|^(eta - 1) exp(-Lambda Omega)``."""
    variances = covariance.diagonal(axis1=1, axis2=2)
    return rng.standard_gamma(prior.power, variances.shape) / variances + prior.rate


def draw_latent_scatter(rng: np.random.Generator, covariance: Floats, count: int) -> Floats:
    """Draw the scatter of ``count`` rows from Normal(0, covariance)."""
    white = wishart_root(rng, count, covariance.shape[-1], (len(covariance),))
    rows = white @ np.linalg.cholesky(covariance).mT
    return rows.mT @ rows


def draw_precision(
    rng: np.random.Generator, covariance: Floats, scatter: Floats, n: float, prior: CovariancePrior
) -> Floats:
    """Move the covariance by one Matsumoto-Yor step, and return its inverse."""
    walkers, p, _ = covariance.shape
    rates = draw_rates(rng, covariance, prior)
    first, second = wishart_root(rng, n - p - 2 * prior.eta + 1, p, (2, walkers))
    from_prior = first / np.sqrt(2 * rates)[:, None]
    from_data = np.linalg.solve(np.linalg.cholesky(scatter).mT, second.mT)
    return from_data @ from_data.mT + symmetric_inverse(from_prior.mT @ from_prior + covariance)


def reflect_sds(
    rng: np.random.Generator,
    covariance: Floats,
    precision: Floats,
    scatter: Floats,
    n: float,
    prior: CovariancePrior,
) -> Floats:
    """Reflect each log sd about its mode given the correlations, with a Metropolis check.

    Latent rows all but pin the sds, and this step, which does not see them, frees them. Dividing
    sd j by u changes the log density by::

        rows log(u) - own (u^2 - 1) - others (u - 1) - penalty (u^-2 - 1)
    """
    walkers, p, _ = covariance.shape
    features = np.arange(p)
    rows = n - 2 * prior.shape
    # The proposal takes the penalty as linear in log(u), which suits variances near 1.
    slope = rows + 2 * prior.rate
    coupling = (precision * scatter).transpose(1, 0, 2).copy()
    own = coupling[features, :, features] / 2
    coupling[features, :, features] = 0
    penalty = (prior.rate * covariance.diagonal(axis1=1, axis2=2)).T
    slack = rng.standard_exponential(own.shape)
    width = 8 * slope[:, None] * own
    divisors = np.ones((walkers, p))
    for j in features:
        others = np.vecdot(coupling[j], divisors)
        mode = 2 * slope[j] / (others + np.sqrt(others * others + width[j]))
        proposed = mode * mode
        squared = proposed * proposed
        gain = rows[j] * np.log(proposed) - others * (proposed - 1)
        gain -= (squared - 1) * (own[j] - penalty[j] / squared)
        np.copyto(divisors[:, j], proposed, where=gain + slack[j] > 0)
    return covariance / (divisors[:, None] * divisors[..., None])
