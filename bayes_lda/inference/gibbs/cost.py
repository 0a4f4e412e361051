"""What the Gibbs sampler would cost on a table, which decides the default prior."""

from typing import Any

import numpy as np

from bayes_lda.data.training import Training

_QUICK_SECONDS = 4.0
_PATIENT_SECONDS = 7.0
_LONGEST_SECONDS = 120.0
_DEFAULT_DRAWS = 4000


def is_quick(training: Training) -> bool:
    """Whether the default draws would take no more than a few seconds."""
    return first_thinning(training) * _seconds(training) <= _QUICK_SECONDS


def is_bearable(training: Training, sweeps: int) -> bool:
    """Whether runs of so many sweeps a draw in all, which slow mixing asks for, still would."""
    return sweeps * _seconds(training) <= _PATIENT_SECONDS


def first_thinning(training: Training) -> int:
    """The sweeps a draw to begin with: more where rows are so few that the draws mix slowly."""
    return 2 if training.moments.dof <= training.moments.n_features > 12 else 1


def longest_thinning(training: Training) -> int:
    """The most sweeps that a slowly mixing run spends on each draw: fewer where they cost more."""
    return int(np.clip(_LONGEST_SECONDS / _seconds(training), 4, 32))


def _seconds(training: Training) -> float:
    """The default draws at one sweep each, as timed on one core. Every machine uses this figure."""
    n_classes, p = training.moments.means.shape
    lacking = training.table.incomplete.missing.sum(axis=1)
    of_parameters = 10 * _solve_microseconds(p) + n_classes * (_solve_microseconds(p) + 0.3 * p)
    if training.moments.n < 2.5 * p:
        of_parameters *= 2  # the steps for scarce rows
    of_gaps = (0.015 * p + p**2 / 8000 + _solve_microseconds(lacking)).sum()
    return float(of_parameters + of_gaps) * _DEFAULT_DRAWS / 1e6


def _solve_microseconds(size: Any) -> Any:
    return 0.4 + size**2 / 180 + size**3 / 50_000
