"""The log likelihood of each row and the log prior, for ArviZ's model comparison."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_lda.analysis.fits import parts, training_rows
from bayes_lda.arrays import CACHE_VALUES, STORED_VALUES, Floats, Indices, blocks, group_by_pattern
from bayes_lda.covariance import CovarianceDraws
from bayes_lda.inference.priors import LKJPrior
from bayes_lda.inference.scaled_prior import scale_prior
from bayes_lda.rules import Rules

MAX_POINTWISE_VALUES = 8 * STORED_VALUES


def pointwise_idata(fit: Any, X: Any, y: Any) -> Any:
    """Return ``fit.idata_`` with the groups that ``az.loo``, ``az.compare`` and ``az.psense`` need.

    ``log_likelihood`` holds the joint density of each row's features and label. To compare fits,
    give them the same features.

    Parameters
    ----------
    fit : BayesianLDA
        With an LKJ prior, and every covariance draw stored (64 features at the default draws).
    X, y
        The training rows. Rows x draws may reach 2**27 (1 GB); ``loo`` has no such limit.
    """
    import xarray as xr

    rules, _ = parts(fit)
    if not (isinstance(rules.covariance, CovarianceDraws) and rules.covariance.stride == 1):
        raise ValueError(
            "The pointwise log likelihood needs every draw of the covariance, which only a "
            "BayesianLDA with an LKJ prior and few enough features stores. Use loo(fit, X, y)."
        )
    values, codes = training_rows(fit, X, y)
    if len(values) * len(rules) > MAX_POINTWISE_VALUES:
        raise ValueError(
            f"{len(values):,} rows x {len(rules):,} draws is over the limit of "
            f"{MAX_POINTWISE_VALUES:,} values. Use loo(fit, X, y), or fewer draws."
        )
    log_likelihood = np.empty((len(rules), len(values)))
    for rows, _, densities in log_densities(rules, values, codes):
        log_likelihood[:, rows] = densities.T
    groups: dict[str, Any] = {"log_likelihood": {"xy": (("row",), log_likelihood)}}
    if fit.parameter_prior_ is not None:
        groups["log_prior"] = {name: ((), part) for name, part in _log_prior(fit).items()}

    idata = fit.idata_.copy()
    sample = {dim: idata["posterior"][dim].values for dim in ("chain", "draw")}
    shape = tuple(map(len, sample.values()))
    for group, variables in groups.items():
        by_chain = {
            name: ((*sample, *dims), part.reshape(*shape, *part.shape[1:]))
            for name, (dims, part) in variables.items()
        }
        idata[group] = xr.Dataset(by_chain, sample)
    idata["log_likelihood"] = idata["log_likelihood"].to_dataset().assign_coords(row=range(len(X)))
    return idata


def log_densities(
    rules: Rules, X: Floats, codes: Indices
) -> Iterator[tuple[Indices, Floats, Floats]]:
    """Yield blocks of rows, their class scores, and their joint log densities (rows, draws).

    Both are over the draws whose covariance is stored, and use only the observed cells.
    """
    covariance = rules.covariance
    assert isinstance(covariance, CovarianceDraws)
    stored = rules.stored
    missing = np.isnan(X[:, rules.scaling.kept])
    for alike in group_by_pattern(missing):
        observed = ~missing[alike[0]]
        marginal = stored.marginal(observed)
        precisions, log_determinants = covariance.marginal_precisions(observed)
        scale = marginal.scaling.scale
        constants = -(log_determinants + len(scale) * np.log(2 * np.pi)) / 2 - np.log(scale).sum()
        flat = precisions.reshape(len(precisions), -1).T
        width = max(len(stored) * rules.n_classes, len(flat) // 8)
        for block in blocks(len(alike), 8 * CACHE_VALUES // width):
            rows = alike[block]
            z, scores = marginal.scaling.standardise(X[rows]), marginal.scores(X[rows])
            squares = (z[:, :, None] * z[:, None]).reshape(len(z), -1) @ flat
            yield rows, scores, scores[np.arange(len(rows)), codes[rows]] - squares / 2 + constants


def _log_prior(fit: Any) -> dict[str, Floats]:
    """Up to constants, as a density over the means, the sds and the correlations.

    The flat prior on the proportions adds nothing.
    """
    (rules, training), stated = parts(fit), fit.parameter_prior_
    assert isinstance(stated, LKJPrior) and isinstance(rules.covariance, CovarianceDraws)
    prior, sds = scale_prior(stated, training), rules.covariance.sds
    log_correlation = np.linalg.slogdet(rules.covariance.matrices)[1] - 2 * np.log(sds).sum(axis=1)
    if stated.sd_dist is None:
        of_sds = -0.5 * np.square(sds / prior.sd_scale).sum(axis=1)
    else:
        from bayes_lda.inference.model import sd_log_density

        of_sds = sd_log_density(stated.sd_dist, rules.scaling, sds)
    return {
        "mu": prior.log_density_of_means(rules.means),
        "Sigma": of_sds + (prior.eta - 1) * log_correlation,
    }
