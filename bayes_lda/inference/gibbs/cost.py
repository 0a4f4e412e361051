"""What the Gibbs sampler would cost on a table, which decides the defaults."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lda.data.training import Training

_QUICK_SECONDS = 4.0
_PATIENT_SECONDS = 7.0
_AFFORDABLE_SECONDS = 15.0
_LONGEST_SECONDS = 120.0
_DEFAULT_DRAWS = 4000


@dataclass(frozen=True)
class Cost:
    """Of the default draws, under a shared covariance or the classes' own, with either tails."""

    training: Training
    by_class: bool = False
    student: bool = False

    @property
    def is_quick(self) -> bool:
        """Whether they would take no more than a few seconds."""
        return self.first_thinning * self.seconds <= _QUICK_SECONDS

    @property
    def is_affordable(self) -> bool:
        """Whether the model is worth trying, for a user who left the choice of it to us."""
        return self.first_thinning * self.seconds <= _AFFORDABLE_SECONDS

    @property
    def suits_a_stack(self) -> bool:
        """The same for one member of many. With few rows it would mix slowly, and add little."""
        moments = self.training.moments
        has_rows = moments.n >= 5 * moments.n_features
        return self.is_affordable if has_rows else self.is_bearable(self.first_thinning)

    def is_bearable(self, sweeps: int) -> bool:
        """Whether runs of so many sweeps a draw in all, which slow mixing asks for, are quick."""
        return sweeps * self.seconds <= _PATIENT_SECONDS

    @property
    def first_thinning(self) -> int:
        """The sweeps a draw to begin with: more where so few rows make the draws mix slowly."""
        moments = self.training.moments
        return 2 if moments.dof <= moments.n_features > 12 else 1

    @property
    def longest_thinning(self) -> int:
        """The most sweeps that a slowly mixing run spends on a draw: fewer where they cost more."""
        return int(np.clip(_LONGEST_SECONDS / self.seconds, 4, 32))

    @property
    def seconds(self) -> float:
        """At one sweep a draw, as timed on one core. Every machine uses this figure."""
        training = self.training
        n_classes, p = training.moments.means.shape
        lacking = training.table.incomplete.missing.sum(axis=1)
        solve = _solve_microseconds(p)
        of_parameters = 10 * solve + n_classes * (solve + 0.3 * p)
        if training.moments.n < 2.5 * p:
            of_parameters *= 2  # the steps for scarce rows
        of_gaps = (0.015 * p + p**2 / 8000 + _solve_microseconds(lacking)).sum()
        if self.by_class or self.student:
            of_parameters += n_classes * solve * (20 if self.by_class else 5)
            of_gaps *= 2
        of_weights = len(training.rows.codes) * (0.1 + 0.012 * p) if self.student else 0
        return float(of_parameters + of_gaps + of_weights) * _DEFAULT_DRAWS / 1e6


def _solve_microseconds(size: Any) -> Any:
    return 0.4 + size**2 / 180 + size**3 / 50_000
