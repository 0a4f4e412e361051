"""Many small fits, quickly."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from bayes_lda import BayesianLDA, DataWarning
from bayes_lda.data.training import Training
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.method import Estimate
from bayes_lda.inference.sampling import Sampling


class ShortRun(Sampling):
    def estimate(self, training: Training) -> Estimate:
        thin = 2 if training.moments.n < 2 * training.moments.n_features else 1
        unknown = float("nan")
        run = Diagnostics("gibbs", 4, 256, thin, *[unknown] * 3, "", 0, 0, unknown)
        draws = self.redraw(training, 0, Estimate(None, {}, run))
        return Estimate(draws, {"parameter_prior": self.prior}, run)


class ShortRunLDA(BayesianLDA):
    """The same posterior from 1,024 Gibbs draws, without the diagnostics that would dominate."""

    def _method(self) -> Sampling:
        return ShortRun(**vars(super()._method()))


def gather(function: Callable[..., list[Any]], tasks: Iterable[tuple], jobs: int) -> list[Any]:
    """Join the lists that ``function`` returns for each task's arguments."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # tiny samples have constant columns
        results = Parallel(jobs)(delayed(function)(*task) for task in tasks)
    return [item for result in results for item in result]
