"""What every way of estimating offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_lda.data.reduction import Needs
from bayes_lda.data.seen import Seen
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training, prepare
from bayes_lda.draws.base import Draws, Variables
from bayes_lda.draws.scorer import Scorer
from bayes_lda.draws.widening import widening
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.kinds import Named


@dataclass(frozen=True, eq=False)
class Estimate:
    """The outcome of a method.

    Attributes
    ----------
    draws : Draws
    chosen : dict
        The settings that were left to the data, as they came out.
    diagnostics : Diagnostics or None
    stats : dict of (chains, draws) arrays
        The sampler's own statistics.
    extras : dict of (dimensions, array)
        Further variables of the user's own model, as in ``Draws.variables``.
    labels : dict
        The coordinates of their dimensions.
    widening : float
    """

    draws: Draws
    chosen: dict[str, Any]
    diagnostics: Diagnostics | None = None
    stats: dict[str, np.ndarray] = field(default_factory=dict)
    extras: Variables = field(default_factory=dict)
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    widening: float = 1.0


class Method(Named, ABC):
    """An estimator's settings, checked and frozen. Subclasses are dataclasses of them."""

    seed: int = 0
    can_refit = True
    small_class = 0
    """The most rows of a class in which a feature may go unobserved."""

    @property
    def needs(self) -> Needs:
        return Needs(check_size=self.check_size)

    def check_size(self, n_classes: int, n_features: int) -> None:
        """Refuse a table past a limit, before its rows are read."""

    def prepare(self, table: Table) -> Training:
        self.check_size(len(table.classes), table.n_features)
        if len(table.classes) and not self.needs.met_by(table):
            raise ValueError(
                "These settings need more of the earlier batches than was kept of them: a saved "
                "file holds no rows, and a shared covariance no class's own. Fit again on all the "
                "rows."
            )
        return prepare(table, self.small_class)

    @abstractmethod
    def estimate(self, training: Training) -> Estimate: ...

    def widening(self, training: Training, estimate: Estimate) -> float:
        """How far to stretch the intervals of ``estimate``, whose proportions are final."""
        return widening(estimate.draws, training) if estimate.draws.is_posterior else 1.0

    def redraw(self, training: Training, index: int, first: Estimate) -> Draws:
        """The draws for the ``index``-th of many variations on the data that gave ``first``."""
        return self.estimate(training).draws

    def refitted_rule(
        self, training: Training, index: int, first: Estimate
    ) -> Callable[[Seen], Scorer]:
        """The scorers of that variation, which keep any stated proportions."""
        draws = self.redraw(training, index, first)
        if not first.draws.learns_proportions:
            draws = draws.with_proportions(first.draws.pi[0])
        return draws.marginal

    def refit_seconds(self, training: Training, first: Estimate) -> float:
        """About what reading the rows and a refit take. Every machine uses this figure."""
        table, p = training.table, training.moments.n_features
        rows = min(table.weights.rows, training.moments.n)
        of_rows = 1e-3 + rows * p * (1e-8 + 2e-10 * min(rows, p))
        return of_rows + table.has_gaps * (5e-3 + len(table.incomplete) * p * 3e-6)

    def prior_draw(self, training: Training, estimate: Estimate, rng: np.random.Generator) -> Draws:
        """One draw from the prior that gave ``estimate``."""
        raise ValueError(
            "prior=True needs a BayesianLDA or BayesianQDA that was fitted here: a plug-in fit, a "
            "stack and a fit from from_idata have no prior of their own."
        )

    def left_out_scores(
        self, training: Training, draws: Draws, X: Floats, codes: Indices, removed: Floats
    ) -> Floats:
        """Each training row's class scores without that much of it; NaN with no closed form."""
        return np.full((len(X), draws.n_classes), np.nan)
