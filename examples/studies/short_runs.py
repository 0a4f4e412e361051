"""Many small fits, quickly."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from bayes_lda import BayesianLDA, DataWarning
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.posterior import Posterior, resample


class ShortRunLDA(BayesianLDA):
    """The same posterior from 1,024 Gibbs draws, without the diagnostics that would dominate."""

    def _estimate(self, training: Training, observed: Moments) -> dict[str, Any]:
        plan, thin = self._plan(), 2 if training.moments.n < 2 * observed.n_features else 1
        rules, unknown = resample(plan, training, observed, thin), float("nan")
        run = Diagnostics("gibbs", 4, len(rules) // 4, thin, *[unknown] * 3, "", 0, 0, unknown)
        return {"_rules": rules, "_posterior": Posterior(plan.prior, {}, run), "seed_": plan.seed}


def gather(function: Callable[..., list[Any]], tasks: Iterable[tuple], jobs: int) -> list[Any]:
    """Join the lists that ``function`` returns for each task's arguments."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # tiny samples have constant columns
        results = Parallel(jobs)(delayed(function)(*task) for task in tasks)
    return [item for result in results for item in result]
