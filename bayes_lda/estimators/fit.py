"""A fit: the one frozen record that estimators hold, analyses take and files store."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.data.seen import Seen
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.condensed import Condensed
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.draws.fisher import FisherAxes, fisher_axes
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.estimators.idata import to_idata
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.support.arrays import Floats, Indices, Labels, evenly_spaced


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Everything that fitting decided. Changing an estimator's settings does not reach it.

    Attributes
    ----------
    table : Table or None
        As it was read, for further batches to join; None if none may.
    training : Training
    method : Method
    estimate : Estimate
    n_components : int
    """

    table: Table | None
    training: Training
    method: Method
    estimate: Estimate
    n_components: int

    def __repr__(self) -> str:
        return f"Fit({self.draws.kind}, {len(self.draws):,} draws)"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The few draws are a cache, whose form in a pickle may be another release's.
        vars(self).update({name: value for name, value in state.items() if name != "condensed"})

    @cached_property
    def classes(self) -> Labels:
        """Those of the training rows, and any others that ``partial_fit`` was told to expect."""
        return self.training.table.all_classes

    @property
    def draws(self) -> Draws:
        return self.estimate.draws

    @cached_property
    def axes(self) -> FisherAxes:
        """Fisher's axes: for a posterior, those of its mean parameters."""
        means = self.draws.mean_means
        return fisher_axes(means, self.draws.covariance, self.training.shares)

    @property
    def reads_class_moments(self) -> bool:
        """Whether it is a posterior that pools normal classes, and has their own tables."""
        draws = self.draws
        is_pooled = draws.is_posterior and self.estimate.chosen.get("pooling", 1) < 1
        return bool(is_pooled and draws.typical_degrees is None and self.training.table.parts)

    @cached_property
    def idata(self) -> Any:
        # A copy, so that no change to it can reach the predictions.
        return to_idata(self.estimate, self.training).copy(deep=True)

    @cached_property
    def condensed(self) -> Condensed | None:
        """None if every draw is used: by a curved model, or a fit that was saved as using them."""
        is_wanted = self.estimate.chosen.get("condensed", False)
        if not (is_wanted and isinstance(self.draws, LinearDraws)):
            return None
        return Condensed(self.draws, self.training.moments.n)

    def for_means(self, seen: Seen) -> Scorer:
        return self.condensed.for_means(seen) if self.condensed else self.draws.marginal(seen)

    def for_quantiles(self, seen: Seen) -> Scorer:
        return self.condensed.for_quantiles(seen) if self.condensed else self.draws.marginal(seen)

    def evaluate(
        self,
        function: Callable[[Scorer, Floats], Floats],
        X: Floats,
        scorer_of: Callable[[Seen], Scorer] | None = None,
    ) -> Floats:
        """Stack ``function(scorer, block)`` over blocks of rows, with their gaps marginalised."""
        scorer_of = scorer_of or self.draws.marginal
        n_draws = scorer_of(Seen.everything(len(self.training.names))).n_draws
        width = n_draws * (self.draws.n_classes - 1)
        return evaluate(lambda seen: partial(function, scorer_of(seen)), X, self.training, width)

    def labelled_rows(self, X: Any, y: Any) -> tuple[Floats, Indices]:
        """The values of X, checked against the columns, and each label's position."""
        X, y, _ = paired(X, y)
        values = self.training.read(X)
        return values, label_positions(y, self.training.classes, len(values))

    def probabilities(self, X: Floats) -> Floats:
        return self.evaluate(lambda scorer, rows: scorer.probabilities(rows), X, self.for_means)

    def class_scores(self, X: Floats, scorer_of: Callable[[Seen], Scorer] | None = None) -> Floats:
        scorer_of = scorer_of or self.for_means
        return self.evaluate(lambda scorer, rows: scorer.class_scores(rows), X, scorer_of)

    def among_classes(self, values: Floats, fill: float, axis: int = -1) -> Floats:
        """Give each expected class that has no rows yet its place on a class axis."""
        if len(self.classes) == len(self.training.classes):
            return values
        unseen = np.setdiff1d(self.classes, self.training.classes)
        return np.insert(values, np.searchsorted(self.training.classes, unseen), fill, axis)

    def with_proportions(self, proportions: Floats) -> "Fit":
        draws = self.draws.with_proportions(proportions)
        return replace(self, estimate=replace(self.estimate, draws=draws))

    def widened(self) -> "Fit":
        factor = self.method.widening(self.training, self.estimate)
        return replace(self, estimate=replace(self.estimate, widening=factor))

    def thinned(self, count: int) -> "Fit":
        """With about ``count`` evenly spaced draws, as many from each chain."""
        estimate, diagnostics = self.estimate, self.estimate.diagnostics
        assert diagnostics is not None
        available = len(self.draws.with_density or self.draws)
        count = min(count, available) // diagnostics.chains * diagnostics.chains
        if count == len(self.draws):
            return self
        stride = -(-len(self.draws) // available)
        kept = stride * evenly_spaced(count, available)
        by_chain = kept.reshape(diagnostics.chains, -1)
        stats = {name: values.ravel()[by_chain] for name, values in estimate.stats.items()}
        extras = {name: (dims, values[kept]) for name, (dims, values) in estimate.extras.items()}
        fewer = replace(estimate, draws=self.draws.thinned(count), stats=stats, extras=extras)
        return replace(self, estimate=fewer)

    def refitted_scores(self, table: Table, index: int, X: Floats) -> Floats:
        """The ``class_scores`` under the ``index``-th of many variations on the training rows."""
        training = self.method.prepare(table)
        rule = self.method.refitted_rule(training, index, self.estimate)
        return replace(self, training=training).class_scores(X, rule)
