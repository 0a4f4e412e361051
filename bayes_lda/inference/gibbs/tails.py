"""The Gibbs steps for Student tails: the degrees of freedom, and each row's weight (eq. 22)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_lda.model.parts import FEWEST_DEGREES, MOST_DEGREES, CovariancePrior
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.student import log_normaliser

_BRACKET = 8.0  # over the root of the rows: about six posterior sds
_FIRST_BRACKET, _NARROWING = 8.0, 0.7


@dataclass(frozen=True, eq=False)
class TailSteps:
    """The steps for rows that count ``counts`` times and have ``sizes`` observed cells.

    ``squares`` are always the rows' squared distances from their class means, (walkers, rows).
    """

    counts: Floats
    sizes: Indices

    def log_likelihood(self, degrees: Floats, squares: Floats) -> Floats:
        """With the weights integrated out."""
        sizes, counts, cells = self._tallies
        logs = np.log1p(squares / degrees[:, None])
        normaliser = log_normaliser(degrees[:, None], sizes) @ counts
        return normaliser - (degrees * (logs @ self.counts) + logs @ cells) / 2

    def draw_degrees(
        self, rng: np.random.Generator, degrees: Floats, squares: Floats, sweep: int
    ) -> Floats:
        """One slice-sampling step (Neal, 2003), in ``log(1 + (features + 2) / degrees)``.

        The posterior's sd in that coordinate hardly depends on its value, so one bracket serves.
        It is wider in the first sweeps, which with many rows start hundreds of sds away.
        """
        reach = self.sizes.max() + 2
        least, most = np.log1p(reach / MOST_DEGREES), np.log1p(reach / FEWEST_DEGREES)
        start = np.log1p(reach / degrees)
        level = self.log_likelihood(degrees, squares) + start - rng.standard_exponential(len(start))
        width = max(_BRACKET / np.sqrt(self.counts.sum()), _FIRST_BRACKET * _NARROWING**sweep)
        low = start - width * rng.random(len(start))
        low, high = np.maximum(low, least), np.minimum(low + width, most)
        result = degrees.copy()
        waiting = np.arange(len(start))
        while len(waiting):
            trial = low + (high - low) * rng.random(len(waiting))
            tried = reach / np.expm1(trial)
            # The prior is flat in one over the degrees, so the Jacobian adds the coordinate itself.
            outside = self.log_likelihood(tried, squares[waiting]) + trial < level
            outside &= high - low > 1e-12
            result[waiting] = tried
            low = np.where(trial < start, trial, low)[outside]
            high = np.where(trial < start, high, trial)[outside]
            waiting, start, level = waiting[outside], start[outside], level[outside]
        return result

    def draw_weights(self, rng: np.random.Generator, degrees: Floats, squares: Floats) -> Floats:
        """Each row's weight, summed over its copies."""
        shapes = self.counts * (degrees[:, None] + self.sizes) / 2
        return 2 * rng.standard_gamma(shapes) / (degrees[:, None] + squares)

    def draw_rescaling(
        self,
        rng: np.random.Generator,
        degrees: Floats,
        weights: Floats,
        covariance: Floats,
        tie_penalty: Floats,
        prior: CovariancePrior,
    ) -> Floats:
        """Draw a factor for the weights and all the covariances together.

        The rows see only their ratio, so without this step each holds the other in place.
        """
        shape = prior.shape.sum() + self.counts.sum() * degrees / 2
        rate = (
            covariance.diagonal(axis1=1, axis2=2) @ prior.rate + degrees * weights.sum(axis=1) / 2
        )
        factor = rng.standard_gamma(shape) / rate
        refused = tie_penalty * (1 / factor - 1) > rng.standard_exponential(len(factor))
        return np.where(refused, 1, factor)

    @cached_property
    def _tallies(self) -> tuple[Indices, Floats, Floats]:
        sizes, places = np.unique(self.sizes, return_inverse=True)
        return sizes, np.bincount(places, self.counts), self.counts * self.sizes
