"""The Gibbs steps for tau, the spread of the class means."""

import numpy as np

from bayes_lda.support.arrays import Floats


def draw_spread(rng: np.random.Generator, scaled: Floats, rate: float) -> Floats:
    """Draw tau, given ``scaled ~ Normal(0, tau)`` and ``tau**2 ~ InverseGamma(1, rate)``.

    ``scaled`` is (walkers, contrasts, features).
    """
    squares = np.square(scaled).sum(axis=(1, 2))
    gammas = rng.standard_gamma(1 + scaled[0].size / 2, len(scaled))
    return np.sqrt((rate + squares / 2) / gammas)


def draw_stretch(
    rng: np.random.Generator,
    contrasts: Floats,
    spread: Floats,
    observed: Floats,
    weighted: Floats,
    rate: float,
) -> Floats:
    """Draw a factor for tau and the contrasts together, which weak data need in order to mix.

    The likelihood is normal in the factor, and proposes it. Tau's prior accepts or refuses.
    ``weighted`` is the contrasts times the precision with which they are ``observed``.
    """
    curvature = (weighted * contrasts).sum(axis=(1, 2))
    slope = (weighted * observed).sum(axis=(1, 2))
    proposal = slope / curvature + rng.standard_normal(len(spread)) / np.sqrt(curvature)
    factor = np.where(proposal > 0, proposal, 1)
    log_ratio = -3 * np.log(factor) - rate / spread**2 * (factor**-2 - 1)
    return np.where(log_ratio < -rng.standard_exponential(len(spread)), 1, factor)
