"""The Gibbs steps for the class means."""

import numpy as np

from bayes_lda.model.parts import MeansPrior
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


def draw_class_means(
    rng: np.random.Generator,
    means: Floats,
    observed: Floats,
    roots: Floats,
    spread: Floats,
    prior: MeansPrior,
) -> Floats:
    """Move the means, where each class is ``observed`` with a precision ``roots @ roots.T``.

    The contrasts are then no longer independent. But exchangeable means are independent about a
    flat centre, which is drawn with them. The wide prior on their average accepts or refuses.

    Parameters
    ----------
    means, observed : (walkers, classes, features)
    roots : (walkers, classes, features, features)
    spread : (walkers,)
    """
    to_contrasts = prior.inverse_basis
    contrast_sds = prior.sds(spread)
    sds = contrast_sds / np.linalg.norm(to_contrasts, axis=1)[:, None]
    if prior.exchangeable:
        sds = sds[:, 1:2]
    data_noise, prior_noise = rng.standard_normal((2, *means.shape))
    precisions = roots @ roots.mT
    from_prior = prior_noise / sds
    pulls = np.matvec(precisions, observed) + np.matvec(roots, data_noise) + from_prior
    combined = precisions.copy()
    np.einsum("...ii->...i", combined)[...] += sds**-2
    variances = np.linalg.inv(combined)
    if not prior.exchangeable:
        return np.matvec(variances, pulls + prior.basis @ prior.location / sds**2)

    gains = variances / sds[..., None] ** 2
    centre_precision = (gains @ precisions).sum(axis=1)
    centre_pull = (np.matvec(gains, pulls) - from_prior).sum(axis=1)
    centre = np.linalg.solve(centre_precision, centre_pull[..., None]).mT
    proposal = np.matvec(variances, pulls + centre / sds**2)
    old, new = (to_contrasts[0] @ values / contrast_sds[:, 0] for values in (means, proposal))
    log_ratio = (np.vecdot(old, old) - np.vecdot(new, new)) / 2
    refused = log_ratio < -rng.standard_exponential(len(means))
    return np.where(refused[:, None, None], means, proposal)
