"""Many small fits, quickly."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

from sklearn.utils.parallel import Parallel, delayed

from bayes_lda import BayesianLDA, ConvergenceWarning, DataWarning, InverseWishartPrior, LKJPrior
from bayes_lda.data.training import Training
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.gibbs.cost import Cost
from bayes_lda.inference.method import Estimate
from bayes_lda.inference.sampling import Sampling


class ShortRun(Sampling):
    def estimate(self, training: Training) -> Estimate:
        thin = 2 if training.moments.n < 2 * training.moments.n_features else 1
        prior = self.parameter_prior or (
            LKJPrior() if Cost(training).is_quick else InverseWishartPrior()
        )
        run = Diagnostics("gibbs", 4, 256, thin, 1, 1024, 1024, "", 0, 0, float("nan"))
        first = Estimate(None, {"parameter_prior": prior}, run)
        draws = self.redraw(training, 0, first)
        return replace(first, draws=draws)


class ShortRunLDA(BayesianLDA):
    """The same posterior from 1,024 Gibbs draws, without the diagnostics that would dominate."""

    def _method(self) -> Sampling:
        return ShortRun(**vars(super()._method()))

    def unwidened(self) -> Self:
        """This estimator, changed to give the plain posterior's intervals."""
        return self.hold(replace(self.fit_, estimate=replace(self.fit_.estimate, widening=1.0)))


def gather(function: Callable[..., list[Any]], tasks: Iterable[tuple], jobs: int) -> list[Any]:
    """Join the lists that ``function`` returns for each task's arguments."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # tiny samples have constant columns
        warnings.simplefilter("ignore", ConvergenceWarning)  # a short run's R-hat is noisy
        results = Parallel(jobs)(delayed(function)(*task) for task in tasks)
    return [item for result in results for item in result]
