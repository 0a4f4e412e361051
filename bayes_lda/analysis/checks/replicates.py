"""The rows that are checked, and their replicates under the fitted model."""

import numpy as np

from bayes_lda.analysis.checks.statistics import SPARE_ROWS
from bayes_lda.draws.base import Draws
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.support.arrays import Floats, Indices

_MOST_ROWS = 1000  # of each class; more would only detect departures too small to matter


def sample_rows(rows: Floats, codes: Indices, n_classes: int, rng: np.random.Generator) -> Indices:
    """The positions of the complete rows to check, sorted by class."""
    complete = ~np.isnan(rows).any(axis=1)
    members = [np.flatnonzero(complete & (codes == k)) for k in range(n_classes)]
    members = [rng.permutation(own)[:_MOST_ROWS] for own in members if len(own) > 1]
    p = rows.shape[1]
    if len(members) < 2 or sum(map(len, members)) < p + len(members) + SPARE_ROWS:
        raise ValueError(
            f"The checks need at least {p + n_classes + SPARE_ROWS} complete rows for {p} "
            f"features, with two classes of two or more; there are {complete.sum()}."
        )
    return np.concatenate(members)


def replicate(draws: Draws, codes: Indices, columns: Indices, rng: np.random.Generator) -> Floats:
    """Rows about zero under one draw. With normal LDA, its covariance would change no law."""
    if isinstance(draws, LinearDraws):
        return rng.standard_normal((len(codes), len(columns)))
    return draws.residuals(int(rng.integers(len(draws))), codes, rng)[:, columns]
