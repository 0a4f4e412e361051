"""Exact draws under the conjugate inverse-Wishart prior (eq. 11, 12)."""

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.conjugate import ConjugateDraws, InverseWishartLaw
from bayes_lda.model.conjugate import strength_and_spread
from bayes_lda.model.scaling import class_contrasts
from bayes_lda.support.arrays import CACHE_VALUES, Floats, blocks, triangular_root
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.randomness import wishart_root


def draw_proportions(training: Training, count: int, rng: np.random.Generator) -> Floats:
    """The class proportions are conjugate, and independent of the rest, under every prior."""
    return rng.dirichlet(training.moments.counts + 1, count)


def conjugate_draws(
    training: Training, strength: float | None, count: int, rng: np.random.Generator
) -> ConjugateDraws:
    units, pi = training.units, draw_proportions(training, count, rng)
    law = conjugate_law(training, strength, int(rng.integers(2**63)))
    means = draw_means(law, count, rng)
    coef = law.draw_coef(means, Seen.everything(len(units.kept)))
    # In place, since with thousands of features these are the fit's whole memory.
    coef /= units.scale
    means *= units.scale
    means += units.centre
    return ConjugateDraws(units, pi, means, coef, law)


def conjugate_law(training: Training, strength: float | None, seed: int) -> InverseWishartLaw:
    """The posterior, with the prior's ``strength`` chosen from the data if it is None."""
    moments = _observed_moments(training)
    n, p = moments.n, moments.n_features
    basis, sds = class_contrasts(moments.counts)
    contrasts = np.linalg.solve(basis, moments.means)
    strength, spread = strength_and_spread(
        moments.root, moments.dof, contrasts[1:], np.square(sds[1:]).sum(), strength
    )
    prior_rows = np.append(0, 1 / (sds[1:] ** 2 * spread))
    kept_share = 1 / (1 + prior_rows)[:, None]
    root = triangular_root(moments.root, np.sqrt(1 - kept_share[1:]) * contrasts[1:])
    return InverseWishartLaw(
        scale=FactoredCovariance(root, strength),
        dof=strength + p + n,
        location=basis @ (kept_share * contrasts),
        mixing=np.linalg.inv(basis) / np.sqrt(kept_share),
        seed=seed,
    )


def _observed_moments(training: Training) -> Moments:
    """Filled cells tell nothing new, so the rows count only for the share that was observed."""
    moments = training.moments
    if not training.table.has_gaps:
        return moments
    share = training.table.observed[0].sum() / (moments.n * moments.n_features)
    share = max(share, (len(moments.counts) + 1) / moments.n)
    return Moments(share * moments.counts, moments.means, np.sqrt(share) * moments.root)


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
