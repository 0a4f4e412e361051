"""Bayesian linear and quadratic discriminant analysis."""

from typing import Any, Literal

from bayes_lda.estimators.base import ClassCovariances
from bayes_lda.estimators.posterior import ModelPosterior
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import LKJPrior, ParameterPrior
from bayes_lda.support.randomness import RandomState


class BayesianLDA(ModelPosterior):
    """The posterior over class proportions, class means and the shared covariance.

    Parameters
    ----------
    priors : sequence, or mapping by label, optional
        Fixes the class proportions, which are otherwise learned.
    parameter_prior : LKJPrior or InverseWishartPrior, optional
        The prior on the means and covariance; by default ``LKJPrior()``, or
        ``InverseWishartPrior()`` where that posterior would take more than a few seconds.
    sampler : {"auto", "gibbs", "nuts"}
        Both sample one posterior. ``"auto"`` takes Gibbs, which needs no compiling, wherever the
        prior allows it. Naming one keeps the LKJ prior.
    draws : int
        Draws kept from each chain. Fewer are kept past 4,194 classes x features, to bound memory.
    chains : int
    tune : int
        NUTS only: adaptation steps in each chain.
    target_accept : float
        NUTS only: higher values take smaller steps.
    n_components : int, optional
        How many of Fisher's axes ``transform`` returns; by default all.
    random_state : int, Generator, RandomState or None
        Seeds the draws, and every band and check made from the fit. A generator is not advanced.
    tails : {"normal", "student"}
        Student classes give outlying rows less weight. They work on every row, so they take up to
        100,000 rows and 300 features, and a loaded fit takes no more batches.

    Examples
    --------
    >>> import bayes_lda as bl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> fit = bl.BayesianLDA().fit(X, y)
    >>> fit.diagnostics_.ok
    True
    """

    kind = "BayesianLDA"

    def __init__(
        self,
        priors: Any = None,
        parameter_prior: ParameterPrior | None = None,
        sampler: Literal["auto", "gibbs", "nuts"] = "auto",
        draws: int = 1000,
        chains: int = 4,
        tune: int = 400,
        target_accept: float = 0.85,
        n_components: int | None = None,
        random_state: RandomState = 0,
        tails: Literal["normal", "student"] = "normal",
    ) -> None:
        self.priors = priors
        self.parameter_prior = parameter_prior
        self.sampler = sampler
        self.draws = draws
        self.chains = chains
        self.tune = tune
        self.target_accept = target_accept
        self.n_components = n_components
        self.random_state = random_state
        self.tails = tails

    def _method(self) -> Sampling:
        return self._sampling(pooling=1.0)


class BayesianQDA(ClassCovariances, ModelPosterior):
    """The posterior with a covariance for each class, pooled towards a shared one (eq. 21).

    A class may have fewer rows than features. A loaded fit takes no more batches.

    Parameters
    ----------
    pooling : float or "auto"
        From 0, for covariances that are all but separate, to 1, which is ``BayesianLDA``. At 1/2
        the shared covariance counts for as many rows as an average class has. ``"auto"`` chooses
        by the cross-validated probability of the labels.
    tails, priors, sampler, draws, chains, tune, target_accept, n_components, random_state
        As for ``BayesianLDA``.
    parameter_prior : LKJPrior, optional
        The prior on the means and the shared covariance.

    Examples
    --------
    >>> curved = bl.BayesianQDA(pooling=0.5).fit(X, y)
    >>> curved.covariance_.shape
    (3, 4, 4)
    """

    kind = "BayesianQDA"

    def __init__(
        self,
        pooling: float | Literal["auto"] = "auto",
        tails: Literal["normal", "student"] = "normal",
        priors: Any = None,
        parameter_prior: LKJPrior | None = None,
        sampler: Literal["auto", "gibbs", "nuts"] = "auto",
        draws: int = 1000,
        chains: int = 4,
        tune: int = 400,
        target_accept: float = 0.85,
        n_components: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.pooling = pooling
        self.tails = tails
        self.priors = priors
        self.parameter_prior = parameter_prior
        self.sampler = sampler
        self.draws = draws
        self.chains = chains
        self.tune = tune
        self.target_accept = target_accept
        self.n_components = n_components
        self.random_state = random_state

    @property
    def pooling_(self) -> float:
        """The pooling that was used; NaN after ``from_idata`` with class covariances."""
        return self.fit_.estimate.chosen["pooling"]

    def _method(self) -> Sampling:
        return self._sampling(self.pooling)
