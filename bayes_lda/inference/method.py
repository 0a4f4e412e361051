"""What every way of estimating offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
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
    """

    draws: Draws
    chosen: dict[str, Any]
    diagnostics: Diagnostics | None = None
    stats: dict[str, np.ndarray] = field(default_factory=dict)


class Method(Named, ABC):
    """An estimator's settings, checked and frozen. Subclasses are dataclasses of them."""

    seed: int = 0
    reads_rows = False
    """Whether to factorise the rows themselves, and not sums of their products."""

    can_refit = True

    def check_width(self, n_features: int) -> None:
        """Refuse a table past a limit, before any row is read."""

    def check_table(self, table: Table) -> None:
        """Refuse a table past a limit, before it is prepared."""

    @abstractmethod
    def estimate(self, training: Training) -> Estimate: ...

    def redraw(self, training: Training, index: int, first: Estimate) -> Draws:
        """The draws for the ``index``-th of many variations on the data that gave ``first``."""
        return self.estimate(training).draws

    def left_out_scores(
        self, training: Training, draws: Draws, X: Floats, codes: Indices
    ) -> Floats:
        """Each training row's class scores without it; NaN where there is no closed form."""
        return np.full((len(X), draws.n_classes), np.nan)
