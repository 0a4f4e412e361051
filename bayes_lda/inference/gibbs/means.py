"""The Gibbs step for the class means."""

import numpy as np

from bayes_lda.support.arrays import Floats


def draw_contrasts(
    rng: np.random.Generator, observed: Floats, precision: Floats, location: Floats, sds: Floats
) -> Floats:
    """Draw c, given ``observed ~ Normal(c, precision^-1)`` and ``c ~ Normal(location, sds)``.

    Parameters
    ----------
    observed, location : (classes, features), or stacks of them
    precision : (walkers, features, features)
    sds : (walkers, classes, features)
    """
    data_noise, prior_noise = rng.standard_normal((2, *sds.shape))
    from_data = observed @ precision + data_noise @ np.linalg.cholesky(precision).mT
    from_prior = (location / sds + prior_noise) / sds
    combined = np.repeat(precision[:, None], sds.shape[1], axis=1)
    np.einsum("...ii->...i", combined)[...] += sds**-2
    return np.linalg.solve(combined, (from_data + from_prior)[..., None])[..., 0]
