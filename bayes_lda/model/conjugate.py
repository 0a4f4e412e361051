"""Scale the conjugate prior to one table: its strength, and the class means' spread (eq. 11).

Both are set by how a ridge rule would do on held-out rows. For normal classes that has a closed
form in the scatter's eigenvalues, as in generalised cross-validation, so no rows are needed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from bayes_lda.support.arrays import Floats

# The posterior mean rule may be this much bolder than the best for held-out rows, after a
# discount for the variance of its log-odds. Both were chosen on real wide tables.
_BOLDNESS, _AVERAGING = 1.4, 0.02


@dataclass(frozen=True, eq=False)
class RidgeRules:
    """How the rules ``(S + a I)^-1 z`` do, at each strength a, summed over the contrasts z.

    Attributes
    ----------
    apparent : (strengths,)
        The separation on the training rows, ``z' (S + a I)^-1 z``.
    optimism : (strengths,)
        What noise in one contrast adds to that.
    separation, variance : (strengths,)
        Between and within classes, of the scores of held-out rows.
    log_evidence : (strengths,)
        The marginal likelihood of the scatter.
    """

    apparent: Floats
    optimism: Floats
    separation: Floats
    variance: Floats
    log_evidence: Floats


def strength_and_spread(
    root: Floats, dof: float, contrasts: Floats, weight: float, strength: float | None
) -> tuple[float, float]:
    """Choose a, unless it is given, and v.

    Parameters
    ----------
    root, dof
        Of the scatter S, in standard units.
    contrasts : (classes - 1, features)
        Each with noise of covariance Sigma.
    weight : float
        The contrasts' total variance, in units of Sigma, for class means of unit spread.
    """
    _, sds, axes = np.linalg.svd(root, full_matrices=False)
    spanned = (sds > 1e-9 * sds[0]) & (np.arange(len(sds)) < np.ceil(dof))
    eigenvalues = sds[spanned] ** 2
    axes = axes[spanned]
    strengths = (
        np.geomspace(1e-14 * dof, 1e3 * dof, 171) if strength is None else np.array([strength])
    )
    rules = ridge_rules(eigenvalues, axes, dof, contrasts, strengths)
    # The evidence guards against a separation that is only luck, and the separation against
    # evidence that is all about directions in which the classes do not differ.
    quality = rules.separation / np.sqrt(np.maximum(rules.variance, np.finfo(float).tiny))
    best = max(rules.log_evidence.argmax(), quality.argmax())

    (n_contrasts, p) = contrasts.shape
    chosen = float(strengths[best])
    precision_dof = chosen + p + dof + n_contrasts + 1
    separation = max(rules.separation[best], 0)
    unbiased = 1 / p + separation * precision_dof / (p * weight)
    spreads = np.geomspace(1 / p, unbiased, 200)
    slopes = _averaged_slopes(
        spreads * weight / n_contrasts,
        precision_dof,
        rules.apparent[best] / n_contrasts,
        rules.optimism[best] * 2 * n_contrasts / weight,
    )
    too_bold = slopes * rules.variance[best] > _BOLDNESS * separation
    return chosen, float(spreads[too_bold.argmax()] if too_bold.any() else unbiased)


def ridge_rules(
    eigenvalues: Floats, axes: Floats, dof: float, contrasts: Floats, strengths: Floats
) -> RidgeRules:
    (n_contrasts, p), a = contrasts.shape, strengths[:, None]
    coordinates = contrasts @ axes.T
    along = np.square(coordinates).sum(axis=0)
    across = np.square(contrasts - coordinates @ axes).sum() if len(axes) < p else 0.0
    # The share of a row that the other rows leave unexplained: one minus its leverage.
    rows = max(dof, len(axes))
    unexplained = (rows - len(axes) + (a / (eigenvalues + a)).sum(axis=1)) / rows
    apparent = (along / (eigenvalues + a)).sum(axis=1) + across / strengths
    optimism = (1 - unexplained) / unexplained
    variance = (along * eigenvalues / (eigenvalues + a) ** 2).sum(axis=1) / (dof * unexplained**2)

    halves = (a + 2 + np.arange(p)) / 2
    normaliser = (gammaln(halves + dof / 2) - gammaln(halves)).sum(axis=1)
    misfit = (strengths + p + 1 + dof) * np.log1p(eigenvalues / a).sum(axis=1)
    log_evidence = normaliser - (misfit + dof * p * np.log(strengths)) / 2
    return RidgeRules(apparent, optimism, apparent - n_contrasts * optimism, variance, log_evidence)


def _averaged_slopes(
    prior_variances: Floats, precision_dof: float, apparent: float, noise: float
) -> Floats:
    """The posterior's log-odds as a multiple of the ridge rule's, for each prior variance."""
    kept = prior_variances / (1 + prior_variances)
    slopes = precision_dof * kept / (1 + (1 - kept) * apparent)
    log_odds_variance = noise * kept * (precision_dof + slopes * apparent)
    return slopes / np.sqrt(1 + _AVERAGING * log_odds_variance)
