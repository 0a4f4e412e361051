"""How the chains are run: several walkers to a chain, all sweeping together."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats
from bayes_lda.support.progress import progress_bar

_WARMUP = 30


class Walkers(ABC):
    """Walkers that sweep together, and keep their state from one run to the next.

    With few features a sweep costs the same for 4 walkers or 16, so several share each chain and
    their runs are laid end to end. ``size`` says how dear a walker is, in features of a two-class
    linear model.
    """

    warmup = _WARMUP

    def __init__(
        self,
        training: Training,
        model: Model,
        chains: int,
        draws: int,
        rng: np.random.Generator,
        size: float,
    ) -> None:
        self.model, self.units, self.rng = model, training.units, rng
        most = int(np.clip(min(100 / size, draws / (2 * _WARMUP)), 1, 10))
        lanes = max(count for count in range(1, most + 1) if draws % count == 0)
        self.walkers = chains * lanes
        self.length = draws // lanes

    @abstractmethod
    def advance(self) -> None:
        """One sweep."""

    @abstractmethod
    def run(self, thin: int, pi: Floats) -> Draws:
        """Warm up, then keep every ``thin``-th sweep."""

    def kept_sweeps(self, thin: int) -> Iterator[slice]:
        """Sweep, and after each sweep that is kept yield the walkers' places among the draws."""
        with progress_bar("Gibbs sampling", self.warmup + self.length) as bar:
            for step in range(-self.warmup, self.length):
                for _ in range(thin):
                    self.advance()
                bar.update()
                if step >= 0:
                    yield slice(step, None, self.length)
