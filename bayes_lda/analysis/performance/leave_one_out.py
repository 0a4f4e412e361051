"""Leave-one-out predictions for the training rows (eq. 17, 18)."""

import warnings
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from bayes_lda.analysis.checks.likelihood import log_densities
from bayes_lda.analysis.inputs import fit_of, training_rows
from bayes_lda.analysis.performance.scores import LeaveOneOut
from bayes_lda.data.sample import RowSample
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.members import MemberTables, fitted_entries
from bayes_lda.support.arrays import Floats, Indices, Mask
from bayes_lda.support.printing import listing
from bayes_lda.support.progress import progress_bar

MAX_REFITS = 5000


def loo(fit: Any, X: Any, y: Any, sample_weight: Any = None) -> LeaveOneOut:
    """Predict each training row from the others.

    A plug-in fit has a closed form, in which the class proportions are held fixed as in MASS. A
    posterior is reweighted by Pareto-smoothed importance sampling. Rows for which neither is
    reliable are refitted, up to 5,000 of them. A chosen pooling stays as it is, and so do a
    stack's weights and powers.

    Parameters
    ----------
    fit : any fitted estimator of this package
    X, y, sample_weight
        As they were fitted. Of a row that a whole number counts, one copy is left out.

    Returns
    -------
    LeaveOneOut

    References
    ----------
    Vehtari, Gelman and Gabry (2017), "Practical Bayesian model evaluation using leave-one-out
    cross-validation and WAIC", Statistics and Computing 27(5).

    Examples
    --------
    >>> float(bl.loo(bl.PluginLDA().fit(X, y), X, y).metrics["error"])
    0.02
    """
    fit = fit_of(fit)
    values, codes, weights = training_rows(fit, X, y, sample_weight)
    training, draws, counts = fit.training, fit.draws, fit.training.moments.counts
    removed = np.minimum(weights, 1) if training.table.weights.whole else weights
    alone = np.unique(codes[counts[codes] - removed < 1e-9])
    if len(alone):
        raise ValueError(
            f"Class {listing(training.classes[alone])} has one row, so it cannot be left out."
        )
    left_out = _of_stack if isinstance(draws, MixedDraws) else _of_one_model
    scores, pareto_k, refitted = left_out(fit, values, codes, weights, removed)
    log_proba = log_softmax(scores, axis=1)
    if draws.learns_proportions:
        scores[np.arange(len(codes)), codes] -= np.log1p(-removed / (counts[codes] + 1))
    return LeaveOneOut(training.classes, codes, log_proba, scores, pareto_k, refitted, weights)


def _of_stack(
    fit: Fit, values: Floats, codes: Indices, weights: Floats, removed: Floats
) -> tuple[Floats, Floats, Mask]:
    """Each member is fitted again, since the stack keeps too few of its draws to reweight."""
    tables = MemberTables(fit.training, RowSample.every(values, codes, weights))
    results = []
    for entry, share in fitted_entries(fit.estimate):
        training = tables.training(entry)
        member = Fit(
            None, training, entry.method, entry.method.estimate(training), fit.n_components
        )
        if not fit.draws.learns_proportions:
            member = member.with_proportions(fit.draws.pi[0])
        own_values = tables.read(entry, values)
        scores, *checks = _of_one_model(member, own_values, codes, weights, removed)
        results.append((np.log(share) + log_softmax(scores, axis=1), *checks))
    terms, pareto_k, refitted = zip(*results, strict=True)
    return logsumexp(terms, axis=0), np.fmax.reduce(pareto_k), np.any(refitted, axis=0)


def _of_one_model(
    fit: Fit, values: Floats, codes: Indices, weights: Floats, removed: Floats
) -> tuple[Floats, Floats, Mask]:
    """The rows' class scores, their Pareto k, and which of them were refitted."""
    training, draws = fit.training, fit.draws
    scores = fit.method.left_out_scores(training, draws, values, codes, removed)
    pareto_k = np.full(len(values), np.nan)
    if draws.with_density:
        scores, pareto_k = _importance_sampled(fit, values, codes, removed)
        unreliable = ~(pareto_k <= min(0.7, 1 - 1 / np.log10(len(draws.with_density))))
        if fit.method.can_refit:
            scores[unreliable] = np.nan
        elif unreliable.any():
            warnings.warn(
                f"Importance sampling fails for rows {listing(np.flatnonzero(unreliable))}, "
                "and your own model or sd_dist is not refitted here. See pareto_k.",
                DataWarning,
                stacklevel=3,
            )

    refitted = np.isnan(scores).any(axis=1)
    scores[refitted] = _refitted(fit, values, codes, weights, removed, np.flatnonzero(refitted))
    return scores, pareto_k, refitted


def _importance_sampled(
    fit: Fit, X: Floats, codes: Indices, removed: Floats
) -> tuple[Floats, Floats]:
    from arviz_stats.base import array_stats

    scores = np.empty((len(X), fit.draws.n_classes))
    pareto_k = np.full(len(X), np.inf)
    with progress_bar("Leave-one-out", len(X)) as bar:
        for rows, by_draw, densities in log_densities(fit, X, codes):
            densities *= removed[rows, None]
            # ArviZ cannot smooth weights that are all equal, or too few.
            constant = np.ptp(densities, axis=1) < 1e-12
            smooth = ~constant & (densities.shape[1] >= 25)
            weights = np.full_like(densities, -np.log(densities.shape[1]))
            pareto_k[rows[constant]] = 0
            if smooth.any():
                weights[smooth], pareto_k[rows[smooth]] = array_stats.psislw(densities[smooth])
            by_draw -= by_draw.max(axis=1, keepdims=True)
            by_draw += weights[:, None] - np.log(np.exp(by_draw).sum(axis=1, keepdims=True))
            top = by_draw.max(axis=2)
            scores[rows] = top + np.log(np.exp(by_draw - top[..., None]).sum(axis=2))
            bar.update(len(rows))
    return scores, pareto_k


def _refitted(
    fit: Fit, X: Floats, codes: Indices, weights: Floats, removed: Floats, rows: Indices
) -> Floats:
    if len(rows) > MAX_REFITS:
        raise ValueError(
            f"Leave-one-out would refit {len(rows):,} rows, and the limit is {MAX_REFITS:,}. Use "
            "sklearn.model_selection.cross_val_predict with a few folds."
        )
    scores = np.empty((len(rows), fit.draws.n_classes))
    with progress_bar("Refitting", len(rows)) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the fit itself gave these
        for i, row in enumerate(rows):
            remaining = weights.copy()
            remaining[row] -= removed[row]
            others = fit.training.table_of(X, codes, remaining, fit.method.needs)
            try:
                scores[i] = fit.refit(others, int(row)).class_scores(X[[row]])[0]
            except NotEnoughDataError as error:
                raise ValueError(f"Without row {row}: {error}") from None
            bar.update()
    return scores
