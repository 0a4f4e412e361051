"""Leave-one-out predictions for the training rows (eq. 17, 18)."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from bayes_lda.analysis.fits import parts, training_rows
from bayes_lda.analysis.pointwise import log_densities
from bayes_lda.analysis.scoring import LeaveOneOut
from bayes_lda.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.covariance import CovarianceDraws
from bayes_lda.data.reduction import class_moments
from bayes_lda.data.training import Training, prepare
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.predictive import class_scores
from bayes_lda.printing import listing
from bayes_lda.progress import progress_bar
from bayes_lda.rules import Rules

MAX_REFITS = 5000


def loo(fit: Any, X: Any, y: Any) -> LeaveOneOut:
    """Predict each training row from the others.

    A plug-in fit has a closed form, in which the class proportions are held fixed as in MASS. A
    posterior is reweighted by Pareto-smoothed importance sampling. Rows for which neither is
    reliable are refitted, up to 5,000 of them.

    Parameters
    ----------
    fit : BayesianLDA or PluginLDA
    X, y
        The rows that were fitted.
    """
    (rules, training), (values, codes) = parts(fit), training_rows(fit, X, y)
    counts = training.moments.counts
    if (counts < 2).any():
        raise ValueError(
            f"Class {listing(fit.classes_[counts < 2])} has one row, so it cannot be left out."
        )
    scores = np.full((len(values), len(counts)), np.nan)
    pareto_k = np.full(len(values), np.nan)
    if isinstance(rules.covariance, CovarianceDraws):
        scores, pareto_k = _importance_sampled(rules, values, codes)
        unreliable = ~(pareto_k <= min(0.7, 1 - 1 / np.log10(len(rules.covariance.matrices))))
        if fit.parameter_prior_ is not None and fit.parameter_prior_.sd_dist is None:
            scores[unreliable] = np.nan
        elif unreliable.any():
            warnings.warn(
                f"Importance sampling fails for rows {listing(np.flatnonzero(unreliable))}, "
                "and your own model or sd_dist is not refitted here. See pareto_k.",
                DataWarning,
                stacklevel=2,
            )
    elif len(rules) == 1 and not fit.shrinkage_ and training.rank == len(training.scaling.kept):
        scores = _closed_form(rules, training, values, codes)

    refitted = np.isnan(scores).any(axis=1)
    scores[refitted] = _refitted(fit, values, codes, np.flatnonzero(refitted))
    log_proba = log_softmax(scores, axis=1)
    if np.ptp(rules.proportions, axis=0).any():
        scores[np.arange(len(codes)), codes] += np.log1p(1 / counts[codes])
    return LeaveOneOut(training.classes, codes, log_proba, scores, pareto_k, refitted)


def _closed_form(rules: Rules, training: Training, X: Floats, codes: Indices) -> Floats:
    """Downdate the scatter by one row. NaN where that is not exact, or leaves it singular."""
    moments, covariance = training.moments, rules.covariance.estimate
    scores = np.full((len(X), rules.n_classes), np.nan)
    if np.isnan(X[:, rules.scaling.kept]).any():
        return scores
    divisor = np.square(moments.root).sum() / np.square(covariance.root).sum()
    means = covariance.power(moments.means, -0.5)
    for block in blocks(len(X), CACHE_VALUES // means.size):
        own = np.arange(block.stop - block.start), codes[block]
        offsets = covariance.power(rules.scaling.standardise(X[block]), -0.5)[:, None] - means
        residuals, sizes = offsets[own], moments.counts[own[1], None]
        inflation = sizes / (sizes - 1)
        offsets[own] *= inflation
        remaining = divisor / inflation - np.vecdot(residuals, residuals)[:, None]
        remaining[remaining < 1e-6 * divisor] = np.nan
        squares = np.vecdot(offsets, offsets) + np.matvec(offsets, residuals) ** 2 / remaining
        scores[block] = np.log(rules.proportions) - squares * (1 - 1 / divisor) / 2
    return scores


def _importance_sampled(rules: Rules, X: Floats, codes: Indices) -> tuple[Floats, Floats]:
    from arviz_stats.base import array_stats

    scores, pareto_k = np.empty((len(X), rules.n_classes)), np.full(len(X), np.inf)
    with progress_bar("Leave-one-out", len(X)) as bar:
        for rows, draws, densities in log_densities(rules, X, codes):
            # ArviZ cannot smooth weights that are all equal, or too few.
            constant = np.ptp(densities, axis=1) < 1e-12
            smooth = ~constant & (densities.shape[1] >= 25)
            weights = np.zeros_like(densities)
            pareto_k[rows[constant]] = 0
            if smooth.any():
                weights[smooth], pareto_k[rows[smooth]] = array_stats.psislw(densities[smooth])
            draws -= draws.max(axis=1, keepdims=True)
            draws += weights[:, None] - np.log(np.exp(draws).sum(axis=1, keepdims=True))
            top = draws.max(axis=2)
            scores[rows] = top + np.log(np.exp(draws - top[..., None]).sum(axis=2))
            bar.update(len(rows))
    return scores, pareto_k


def _refitted(fit: Any, X: Floats, codes: Indices, rows: Indices) -> Floats:
    if len(rows) > MAX_REFITS:
        raise ValueError(
            f"Leave-one-out would refit {len(rows):,} rows, and the limit is {MAX_REFITS:,}. Use "
            "sklearn.model_selection.cross_val_predict with a few folds."
        )
    rules, training = parts(fit)
    scores = np.empty((len(rows), rules.n_classes))
    with progress_bar("Refitting", len(rows)) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the fit itself gave these
        for i, row in enumerate(rows):
            moments = class_moments(X, codes, np.arange(len(X)) != row)
            try:
                others = prepare(replace(moments, classes=training.classes), training.scaling.names)
                refit = fit._refit(*others, int(row))
            except NotEnoughDataError as error:
                raise ValueError(f"Without row {row}: {error}") from None
            if not np.ptp(rules.proportions, axis=0).any():
                refit = refit.with_proportions(rules.proportions[0])
            scores[i] = refit.evaluate(class_scores, X[[row]])[0]
            bar.update()
    return scores
