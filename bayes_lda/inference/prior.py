"""One draw of the parameters from the prior, in NumPy (eq. 5, 6, 11, 21, 22)."""

from dataclasses import replace

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.conjugate import ConjugateDraws, InverseWishartLaw
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.inference.conjugate import draw_means
from bayes_lda.model.parts import FEWEST_DEGREES, MOST_DEGREES, CovariancePrior, Model
from bayes_lda.model.scaling import class_contrasts
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.randomness import wishart_root


def lkj_prior_draw(
    model: Model, training: Training, pi: Floats, rng: np.random.Generator
) -> CurvedDraws:
    units, prior = training.units, model.means
    spread = np.sqrt(prior.spread_rate / rng.exponential(size=1))
    contrasts = rng.normal(prior.location, prior.sds(spread))
    means = prior.basis @ contrasts @ model.contrast_axes

    roots = _covariance_root(model.covariance, rng)[None]
    if model.class_dof is not None:
        noise = wishart_root(rng, model.class_dof, len(units.kept), (len(pi),))
        roots = np.linalg.solve(noise.mT, np.sqrt(model.class_dof) * roots)
    roots = roots * units.scale
    degrees = 1 / rng.uniform(1 / MOST_DEGREES, 1 / FEWEST_DEGREES, 1) if model.student else None
    return CurvedDraws(
        units, pi[None], units.restore(means), (roots.mT @ roots)[None], None, degrees
    )


def _covariance_root(prior: CovariancePrior, rng: np.random.Generator) -> Floats:
    """The correlations of a Wishart matrix are LKJ."""
    p = len(prior.rate)
    root = wishart_root(rng, 2 * prior.eta + p - 1, p, ())
    sds = np.sqrt(rng.gamma(prior.shape, 1 / prior.rate))
    return root * (sds / np.linalg.norm(root, axis=0)) @ prior.axes.T


def conjugate_prior_draw(
    posterior: ConjugateDraws, training: Training, pi: Floats, rng: np.random.Generator
) -> ConjugateDraws:
    """The prior on the class means' average is flat, so that lies about the training rows'."""
    law, units = posterior.law, training.units
    p = len(units.kept)
    # Each contrast's row of the mixing has grown by the root of 1 + its prior's worth in rows.
    basis = class_contrasts(training.moments.counts)[0]
    growth = np.square(law.mixing).sum(axis=1) / np.square(np.linalg.inv(basis)).sum(axis=1)
    prior_shares = np.append(1, 1 - growth[0] / growth[1:])
    prior = InverseWishartLaw(
        scale=FactoredCovariance(np.empty((0, p)), law.scale.ridge),
        dof=law.scale.ridge + p + 1,
        location=np.zeros_like(law.location),
        mixing=np.sqrt(prior_shares)[:, None] * law.mixing,
        seed=0,
    )
    mu = units.restore(draw_means(prior, 1, rng))
    return replace(posterior, pi=pi[None], mu=mu, coef=np.zeros_like(posterior.coef[:1]), law=prior)
