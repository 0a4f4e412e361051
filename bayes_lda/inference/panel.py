"""A panel of columns from one posterior: its order, how sure each choice is, and its promise."""

import warnings
from collections.abc import Iterable

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.draws.base import Draws
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.scorer import log_odds_against_rest
from bayes_lda.inference.forward import ForwardSearch
from bayes_lda.inference.held_out import Fold, predictor
from bayes_lda.inference.plugin import PlugIn
from bayes_lda.inference.sampling import Sampling
from bayes_lda.support.arrays import STORED_VALUES, Floats, Indices, evenly_spaced
from bayes_lda.support.metrics import mean_area

_DRAWS, _FEWEST_DRAWS = 400, 20
_SHORTLIST = 150  # features, or three times the panel's if that is more
_PLAIN = PlugIn("unbiased", "svd", 1e-6)
"""Its marginal on a panel is the rule fitted to that panel, which needs less shrinking than all."""


class Panel:
    """Up to ``count`` columns, chosen in turn under the posterior's mean parameters."""

    def __init__(self, training: Training, draws: Draws, count: int) -> None:
        assert isinstance(draws, LinearDraws)
        self.draws = draws
        self.of_features = training.schema.sources
        kept = self.of_features[training.units.kept]
        self.columns, self.sources = np.unique(kept, return_inverse=True)
        first, second = np.triu_indices(draws.n_classes, 1)
        variances = (draws.mu.var(axis=0) / draws.units.scale**2).mean(axis=1)
        self.noise = variances[first] + variances[second]
        self.relative_noise = 1 / training.moments.n

        root, ridge = draws.covariance.root, draws.covariance.ridge
        search = ForwardSearch(
            draws.mean_means[None], root[None], ridge, self.sources, self.noise, self.relative_noise
        )
        self.best_ranks = np.full(len(self.columns), np.inf)
        taken = []
        for _ in range(min(count, len(self.columns))):
            ranked = np.argsort(search.errors()[0], kind="stable")
            self.best_ranks = np.minimum(self.best_ranks, np.argsort(ranked))
            taken.append(ranked[0])
            search.take(ranked[:1])
        self.order: Indices = self.columns[taken]

    def frequencies(self, rng: np.random.Generator) -> Floats:
        """For each of the table's columns, the share of the draws whose own search takes it."""
        # Whole covariances are drawn only for the columns that came nearest to being chosen.
        sizes = np.bincount(self.sources)
        nearest = np.argsort(self.best_ranks, kind="stable")
        room = max(_SHORTLIST, 3 * int(sizes[self.best_ranks == 0].sum()))
        shortlist = np.sort(nearest[np.cumsum(sizes[nearest]) <= room])
        features = np.flatnonzero(np.isin(self.sources, shortlist))

        draws = self.draws.with_density or self.draws
        size = len(features) * max(len(features), len(self.noise))
        count = min(int(np.clip(STORED_VALUES // size, _FEWEST_DRAWS, _DRAWS)), len(draws))
        kept = evenly_spaced(count, len(draws))
        units = draws.units
        means = (draws.mu[kept][..., features] - units.centre[features]) / units.scale[features]
        roots = draws.covariance_roots(kept, features, rng)
        sources = np.searchsorted(shortlist, self.sources[features])
        # A draw has the sample's noise, and as much again of its own.
        searches = ForwardSearch(
            means, roots, 0.0, sources, 2 * self.noise, 2 * self.relative_noise
        )
        for _ in self.order:
            searches.take(searches.errors().argmin(axis=1))
        frequencies = np.zeros(self.of_features[-1] + 1)
        frequencies[self.columns[shortlist]] = searches.taken.mean(axis=0)
        return frequencies

    def hiding_others(self, X: Floats, size: int) -> Floats:
        return np.where(np.isin(self.of_features, self.order[:size]), X, np.nan)


def held_out_areas(
    training: Training, method: Sampling, count: int, folds: Iterable[Fold]
) -> Floats:
    """The AUC of each size of panel, on folds of rows that its search never saw; NaN with none.

    The posterior's own figure would mislead: its prior spreads the signal over all the columns.
    """
    parts = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the folds' columns, which the user never sees
        for fold in folds:
            rows = fold.kept
            if not np.bincount(rows.codes, rows.totals, len(training.classes)).all():
                continue
            table = training.table_of(rows.values, rows.codes, rows.totals, method.needs)
            try:
                own = method.prepare(table)
            except NotEnoughDataError:
                continue
            if (draws := method.sketch(own, fold.number)) is None:
                continue
            panel = Panel(own, draws, count)
            predict = predictor(own, _PLAIN.estimate(own).draws.with_proportions(training.shares))
            scores = [predict(panel.hiding_others(fold.values, size + 1)) for size in range(count)]
            parts.append((np.stack(scores, axis=1), fold.codes, fold.counts))
    if not parts:
        return np.full(count, np.nan)
    by_size, codes, counts = map(np.concatenate, zip(*parts, strict=True))
    areas = []
    for log_proba in by_size.swapaxes(0, 1):
        rankings = [log_odds_against_rest(log_proba, k) for k in range(len(training.classes))]
        areas.append(mean_area(np.column_stack(rankings), codes, counts))
    return np.array(areas)
