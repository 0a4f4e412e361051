"""Leave-one-out predictions for the training rows (eq. 17, 18)."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn import model_selection

from bayes_lda.analysis.checks.likelihood import log_densities
from bayes_lda.analysis.inputs import training_rows
from bayes_lda.analysis.performance.cross_validation import (
    cross_predict,
    refuse_lone_classes,
)
from bayes_lda.analysis.performance.scores import REFITTED_WORTH, LeaveOneOut
from bayes_lda.data.containers import check_aligned, row_labels
from bayes_lda.data.distributed import paired
from bayes_lda.data.groups import as_groups
from bayes_lda.data.sample import RowSample
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.members import MemberTables, fitted_entries
from bayes_lda.support.arrays import Floats, Indices, Mask
from bayes_lda.support.printing import listing
from bayes_lda.support.progress import progress_bar

_PATIENT_SECONDS, _FOLDS = 15.0, 50
_MOST_WEIGHTS, _FEWEST_DRAWS = 2**23, 1000  # rows x draws, unless that leaves fewer draws
_EVEN_WEIGHTS = 1.0  # the most that a log weight exceeds their mean by, to need no smoothing


class _Outcome(NamedTuple):
    """The rows' class scores, their Pareto k, which were refitted, and whether in shared folds."""

    scores: Floats
    pareto_k: Floats
    refitted: Mask
    in_folds: bool


class _Rows(NamedTuple):
    """The training rows, how much of each is left out, and which are left out together."""

    values: Floats
    codes: Indices
    weights: Floats
    removed: Floats
    folds: Indices

    def removed_by_class(self) -> Floats:
        """(folds, classes)."""
        removed = np.zeros((self.folds.max() + 1, self.codes.max() + 1))
        np.add.at(removed, (self.folds, self.codes), self.removed)
        return removed

    @property
    def are_single(self) -> bool:
        return self.folds.max() + 1 == len(self.folds)


def loo(fit: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LeaveOneOut:
    """Predict each training row from the others, or from the other groups.

    A plug-in fit has a closed form, in which the class proportions are held fixed as in MASS. A
    posterior is reweighted by Pareto-smoothed importance sampling. Rows for which neither is
    reliable are refitted, as groups always are. If that would take over about 15 seconds, they
    share 50 refits. A chosen pooling stays as it is, and so do a stack's weights and powers.

    Parameters
    ----------
    fit : any fitted estimator of this package, or any other classifier, pipeline or search
        Those others are refitted whole for each row, as in ``cross_predict``.
    X, y, sample_weight
        As they were fitted. Of a row that a whole number counts, this package's estimators leave
        out one copy.
    groups : array of shape (rows,), optional
        The subject, batch or site of each row. A group's rows are left out together.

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
    if not isinstance(fit, BaseLDA):
        return _of_any_classifier(fit, X, y, sample_weight, groups)
    fit = fit.fit_
    X, y, sample_weight = paired(X, y, sample_weight)
    check_aligned(X=X, y=y, groups=groups)
    values, codes, weights = training_rows(fit, X, y, sample_weight)
    training, counts = fit.training, fit.training.moments.counts
    numbered = as_groups(groups, len(values))
    folds = np.arange(len(values)) if numbered is None else numbered
    by_copy = training.table.weights.whole and numbered is None
    rows = _Rows(values, codes, weights, np.minimum(weights, 1) if by_copy else weights, folds)
    removed = rows.removed_by_class()
    refuse_lone_classes(training.classes, counts - removed.max(axis=0))
    if numbered is not None and not fit.method.can_refit:
        raise ValueError("Groups are refitted, and your own model or sd_dist is not refitted here.")

    left_out = _of_stack if isinstance(fit.draws, MixedDraws) else _of_one_model
    scores, pareto_k, refitted, in_folds = left_out(fit, rows)
    log_proba = log_softmax(scores, axis=1)
    if fit.draws.learns_proportions:
        scores -= np.log1p(-removed / (counts + 1))[folds]
    return LeaveOneOut(
        classes=training.classes,
        codes=codes,
        index=row_labels(X, len(values), y),
        scores=scores,
        scale="log-odds",
        log_proba=log_proba,
        choices=log_proba.argmax(axis=1),
        weights=weights,
        groups=numbered,
        folds=folds,
        source="left out",
        worth=REFITTED_WORTH,
        pareto_k=pareto_k,
        refitted=refitted,
        in_folds=in_folds,
    )


def _of_any_classifier(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any
) -> LeaveOneOut:
    splitter = (
        model_selection.LeaveOneOut() if groups is None else model_selection.LeaveOneGroupOut()
    )
    scores = cross_predict(estimator, X, y, splitter, groups, sample_weight=sample_weight)
    n_rows = len(scores.codes)
    return LeaveOneOut(
        **vars(replace(scores, source="left out")),
        pareto_k=np.full(n_rows, np.nan),
        refitted=np.ones(n_rows, dtype=bool),
        in_folds=False,
    )


def _of_stack(fit: Fit, rows: _Rows) -> _Outcome:
    """Each member is fitted again, since the stack keeps too few of its draws to reweight."""
    tables = MemberTables(fit.training, RowSample.every(rows.values, rows.codes, rows.weights))
    results = []
    for entry, share in fitted_entries(fit.estimate):
        training = tables.training(entry)
        member = Fit(
            None, training, entry.method, entry.method.estimate(training), fit.n_components
        )
        if not fit.draws.learns_proportions:
            member = member.with_proportions(fit.draws.pi[0])
        own_rows = rows._replace(values=tables.read(entry, rows.values))
        scores, *checks = _of_one_model(member, own_rows)
        results.append((np.log(share) + log_softmax(scores, axis=1), *checks))
    terms, pareto_k, refitted, in_folds = zip(*results, strict=True)
    scores = logsumexp(terms, axis=0)
    return _Outcome(scores, np.fmax.reduce(pareto_k), np.any(refitted, axis=0), any(in_folds))


def _of_one_model(fit: Fit, rows: _Rows) -> _Outcome:
    training, draws = fit.training, fit.draws
    values, codes, removed = rows.values, rows.codes, rows.removed
    pareto_k = np.full(len(values), np.nan)
    if not rows.are_single:
        everyone = np.ones(len(values), dtype=bool)
        scores, in_folds = _refitted(fit, rows, everyone)
        return _Outcome(scores, pareto_k, everyone, in_folds)
    scores = fit.method.left_out_scores(training, draws, values, codes, removed)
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
    of_refits, in_folds = _refitted(fit, rows, refitted)
    return _Outcome(np.where(refitted[:, None], of_refits, scores), pareto_k, refitted, in_folds)


def _importance_sampled(
    fit: Fit, X: Floats, codes: Indices, removed: Floats
) -> tuple[Floats, Floats]:
    from arviz_stats.base import array_stats

    is_large = len(X) * len(fit.draws) > _MOST_WEIGHTS
    if is_large:  # each row then moves the posterior little, and fewer draws can follow it
        draws = fit.draws.thinned(max(_MOST_WEIGHTS // len(X), _FEWEST_DRAWS))
        fit = replace(fit, estimate=replace(fit.estimate, draws=draws))
    scores = np.empty((len(X), fit.draws.n_classes))
    pareto_k = np.full(len(X), np.inf)
    with progress_bar("Leave-one-out", len(X)) as bar:
        for rows, by_draw, densities in log_densities(fit, X, codes):
            densities *= removed[rows, None]
            # ArviZ cannot smooth weights that are all equal, or too few.
            excess = densities.mean(axis=1) - densities.min(axis=1)
            even = excess < (_EVEN_WEIGHTS if is_large else 1e-12)
            smooth = ~even & (densities.shape[1] >= 25)
            weights = log_softmax(-densities, axis=1)
            pareto_k[rows[even]] = 0
            if smooth.any():
                weights[smooth], pareto_k[rows[smooth]] = array_stats.psislw(densities[smooth])
            by_draw -= by_draw.max(axis=1, keepdims=True)
            by_draw += weights[:, None] - np.log(np.exp(by_draw).sum(axis=1, keepdims=True))
            top = by_draw.max(axis=2)
            scores[rows] = top + np.log(np.exp(by_draw - top[..., None]).sum(axis=2))
            bar.update(len(rows))
    return scores, pareto_k


def _refitted(fit: Fit, rows: _Rows, wanted: Mask) -> tuple[Floats, bool]:
    """Scores (rows, classes) for the ``wanted`` rows, and whether they had to share refits."""
    units, firsts = np.unique(rows.folds[wanted], return_index=True)
    seconds = len(units) * fit.method.refit_seconds(fit.training, fit.estimate)
    in_folds = len(units) > _FOLDS and seconds > _PATIENT_SECONDS
    folds = np.where(wanted, rows.folds, -1)
    if in_folds:
        luck = np.random.default_rng(fit.method.seed).random(len(units))
        dealt = np.argsort(np.lexsort([luck, rows.codes[wanted][firsts]])) % _FOLDS
        folds[wanted] = dealt[np.searchsorted(units, folds[wanted])]

    scores = np.full((len(rows.values), fit.draws.n_classes), np.nan)
    numbers = np.unique(folds[wanted]).tolist()
    with progress_bar("Refitting", len(numbers)) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the fit itself gave these
        for number in numbers:
            out = folds == number
            remaining = rows.weights - out * rows.removed
            others = fit.training.table_of(rows.values, rows.codes, remaining, fit.method.needs)
            try:
                scores[out] = fit.refitted_scores(others, number, rows.values[out])
            except NotEnoughDataError as error:
                raise ValueError(f"Without row {listing(np.flatnonzero(out))}: {error}") from None
            if in_folds and fit.draws.learns_proportions:
                # The proportions are to be those without the row alone, and not its whole fold.
                scores[out] -= np.log(np.bincount(rows.codes, remaining) + 1)
            bar.update()
    if in_folds and fit.draws.learns_proportions:
        scores += np.log(fit.training.moments.counts + 1 - rows.removed_by_class()[rows.folds])
    return scores, in_folds
