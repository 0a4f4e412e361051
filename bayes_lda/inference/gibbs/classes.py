"""The Gibbs steps for class covariances that are pooled towards a shared one (eq. 21).

``scatters`` are (walkers, classes, features, features), about the drawn means, and ``dof`` is the
model's ``class_dof``.
"""

import numpy as np

from bayes_lda.inference.gibbs.covariance import draw_rates
from bayes_lda.model.parts import CovariancePrior
from bayes_lda.support.arrays import Floats
from bayes_lda.support.randomness import wishart_root

_JITTER = 1e-12  # of the trace, so that a class of few rows has a Cholesky factor


def draw_class_roots(
    rng: np.random.Generator,
    covariance: Floats,
    scatters: Floats,
    counts: Floats,
    dof: float,
) -> Floats:
    """Draw R for each class, such that its precision is ``R @ R.T``."""
    scales = dof * covariance[:, None] + scatters
    return _wishart_of_inverse(rng, dof + counts, scales)


def draw_stand_in_scatter(
    rng: np.random.Generator,
    precision: Floats,
    scatters: Floats,
    counts: Floats,
    dof: float,
) -> Floats:
    """Draw one scatter, given which the shared covariance has the linear model's conditional.

    The class covariances are integrated out, so this mixes well however tightly they are pooled.
    """
    identity = np.eye(scatters.shape[-1])
    sizes = np.einsum("...ii", scatters)[..., None, None]
    factors = np.linalg.cholesky(scatters + _JITTER * sizes * identity)
    scales = dof * identity + factors.mT @ precision[:, None] @ factors
    roots = factors @ _wishart_of_inverse(rng, dof + counts, scales)
    return (roots @ roots.mT).sum(axis=1)


def draw_centre(
    rng: np.random.Generator,
    covariance: Floats,
    class_roots: Floats,
    dof: float,
    prior: CovariancePrior,
) -> Floats:
    """Draw the shared covariance given the classes'. This mixes well where they are far apart."""
    _, n_classes, p, _ = class_roots.shape
    scale = dof * (class_roots @ class_roots.mT).sum(axis=1)
    np.einsum("...ii->...i", scale)[...] += 2 * draw_rates(rng, covariance, prior)
    root = _wishart_of_inverse(rng, n_classes * dof + 2 * prior.eta + p - 1, scale)
    return root @ root.mT


def _wishart_of_inverse(rng: np.random.Generator, dof: Floats | float, matrices: Floats) -> Floats:
    """Draw R such that ``R @ R.T`` is Wishart, with the inverses of ``matrices`` as scales."""
    white = wishart_root(rng, dof, matrices.shape[-1], matrices.shape[:-2])
    return np.linalg.solve(np.linalg.cholesky(matrices).mT, white.mT)
