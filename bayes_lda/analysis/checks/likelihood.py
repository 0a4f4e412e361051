"""The log likelihood of each row and the log prior, for ArviZ's model comparison."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_lda.analysis.inputs import training_rows
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.draws.base import Variables
from bayes_lda.draws.evaluation import in_blocks
from bayes_lda.estimators.fit import Fit
from bayes_lda.estimators.idata import by_chain
from bayes_lda.model.scaling import scale_prior
from bayes_lda.support.arrays import STORED_VALUES, Floats, Indices

MAX_POINTWISE_VALUES = 8 * STORED_VALUES


def pointwise_idata(fit: Any, X: Any, y: Any) -> Any:
    """Return ``fit.idata_`` with the groups that ``az.loo``, ``az.compare`` and ``az.psense`` need.

    ``log_likelihood`` holds the joint density of each row's features and label. To compare fits,
    give them the same features: a pipeline's density is of those that reach its last step.

    Parameters
    ----------
    fit : BayesianLDA or BayesianQDA, or a pipeline or search that ends in one
        With an LKJ prior, and every covariance draw stored (64 features at the default draws).
    X, y
        The training rows. Rows x draws may reach 2**27 (1 GB); ``loo`` has no such limit.

    Returns
    -------
    DataTree

    Examples
    --------
    >>> bl.pointwise_idata(fit, X, y)["log_likelihood"]["xy"].shape
    (4, 1000, 150)
    """
    fitted = Fitted.of(fit)
    fit = fitted.fit
    draws, diagnostics = fit.draws, fit.estimate.diagnostics
    if diagnostics is None or draws.with_density is not draws:
        raise ValueError(
            "The pointwise log likelihood needs every draw of the covariance, which only a "
            "single model with an LKJ prior and few enough features stores. Use loo(fit, X, y)."
        )
    values, codes, _ = training_rows(fit, *fitted.labelled(X, y))
    if len(values) * len(draws) > MAX_POINTWISE_VALUES:
        raise ValueError(
            f"{len(values):,} rows x {len(draws):,} draws is over the limit of "
            f"{MAX_POINTWISE_VALUES:,} values. Use loo(fit, X, y), or fewer draws."
        )
    log_likelihood = np.empty((len(draws), len(values)))
    for rows, _, densities in log_densities(fit, values, codes):
        log_likelihood[:, rows] = densities.T
    groups: dict[str, Variables] = {"log_likelihood": {"xy": (("row",), log_likelihood)}}
    if fit.estimate.chosen["parameter_prior"] is not None:
        groups["log_prior"] = _log_prior(fit)
    idata = fit.idata.copy()
    for name, variables in groups.items():
        idata[name] = by_chain(variables, diagnostics.chains, {"row": range(len(values))})
    return idata


def log_densities(fit: Fit, X: Floats, codes: Indices) -> Iterator[tuple[Indices, Floats, Floats]]:
    """Yield blocks of rows, their log joint density with every class, and that with their own.

    Both are over the draws that have a density, and use only the observed cells.
    """
    draws = fit.draws.with_density
    assert draws is not None
    width = max(len(draws) * draws.n_classes, X.shape[1] ** 2 // 8) // 2
    positions = np.arange(len(X))
    for density, rows, values in in_blocks(draws.log_density, X, fit.training, width):
        joint = density(values)
        yield positions[rows], joint, joint[np.arange(len(joint)), codes[rows]]


def _log_prior(fit: Fit) -> Variables:
    """Up to constants, as a density over the means, the sds and the correlations.

    The flat prior on the proportions adds nothing. Class covariances are latent, so "Sigma" is the
    shared one's term.
    """
    stated = fit.estimate.chosen["parameter_prior"]
    variables = fit.draws.variables()
    Sigma = variables["Sigma" if fit.draws.shares_covariance else "Sigma_shared"][1]
    model = scale_prior(stated, fit.training)
    prior = model.covariance
    inverse_axes = prior.inverse_axes / fit.training.units.scale
    Omega = inverse_axes @ Sigma @ inverse_axes.T
    variances = Omega.diagonal(axis1=1, axis2=2)
    log_correlation = np.linalg.slogdet(Omega)[1] - np.log(variances).sum(axis=1)
    if stated.sd_dist is None:
        of_sds = np.log(variances) @ (prior.shape - 0.5) - variances @ prior.rate
    else:
        from bayes_lda.model.graph import sd_log_density

        of_sds = sd_log_density(stated.sd_dist, np.sqrt(Sigma.diagonal(axis1=1, axis2=2)))
    contrasts = np.linalg.inv(model.means.basis) @ fit.draws.means
    terms: Variables = {
        "mu": ((), model.means.log_density(contrasts @ np.linalg.inv(model.contrast_axes))),
        "Sigma": ((), of_sds + (prior.eta - 1) * log_correlation),
    }
    if "degrees_of_freedom" in variables:
        terms["degrees_of_freedom"] = (), -2 * np.log(variables["degrees_of_freedom"][1])
    return terms
