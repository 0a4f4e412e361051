"""Bayesian linear discriminant analysis."""

import warnings
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, Literal, Self

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from bayes_lda.arrays import RandomState, as_seed
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training, read
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.fitting import check_choice
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.idata import from_idata, to_idata
from bayes_lda.inference.posterior import (
    Plan,
    Posterior,
    check_classes,
    check_width,
    choose_sampler,
    resample,
    sample,
)
from bayes_lda.inference.priors import InverseWishartPrior, LKJPrior, ParameterPrior
from bayes_lda.intervals import Interval, check_prob, tails
from bayes_lda.predictive import probabilities, probability_bounds
from bayes_lda.rules import Rules


class BayesianLDA(BaseLDA):
    """The posterior over class proportions, class means and the shared covariance.

    Parameters
    ----------
    priors : sequence, or mapping by label, optional
        Fixes the class proportions, which are otherwise learned.
    parameter_prior : LKJPrior or InverseWishartPrior, optional
        The prior on the means and covariance; by default ``LKJPrior()``.
    sampler : {"auto", "gibbs", "nuts"}
        Both sample one posterior. ``"auto"`` takes Gibbs, which needs no compiling, wherever the
        prior allows it.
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

    Attributes
    ----------
    seed_ : int
        The ``random_state`` that repeats this fit.
    """

    seed_: int
    _posterior: Posterior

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

    @classmethod
    def from_idata(cls, idata: Any, X: Any, y: Any, random_state: RandomState = 0) -> Self:
        """Make a fitted estimator from draws of your own model.

        Parameters
        ----------
        idata : DataTree
            Its posterior has ``pi``, ``mu`` and ``Sigma`` in your units, as ``build_model``'s has.
        X, y
            The training rows, for their names, labels and scales.
        random_state : int, Generator, RandomState or None
            Seeds the bands and checks made from the fit.
        """
        fit, seed = cls(random_state=random_state), as_seed(random_state)
        moments, names = read(X, y, None)
        state = fit._fitted_state(
            moments, names, lambda training, _: _result(*from_idata(idata, training), seed)
        )
        # Without the moments, partial_fit cannot silently swap the user's model for the default.
        fit._replace_state(fit._input_state(X, moments) | state | {"_moments": None})
        return fit

    def predict_proba_interval(self, X: Any, prob: float = 0.95) -> Interval:
        """Credible intervals for the class probabilities, each part shaped (rows, classes)."""
        values, bounds = self._features(X), partial(probability_bounds, levels=tails(prob))
        ends = self._rules.evaluate(bounds, values).swapaxes(0, 1)
        return Interval.around(self._rules.evaluate(probabilities, values), ends, prob)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """ArviZ's table of the proportions, means, sds, coefficients and intercepts."""
        import arviz_stats

        check_prob(prob)
        names = [name for name in self.idata_["posterior"].data_vars if name != "Sigma"]
        if (self._rules.proportions == self._rules.proportions[0]).all():
            names.remove("pi")
        return arviz_stats.summary(
            self.idata_, var_names=names, ci_prob=prob, ci_kind="eti", round_to="none"
        )

    @cached_property
    def idata_(self) -> Any:
        """The draws as an ArviZ ``DataTree``, in your units and names."""
        self._check_fitted()
        return to_idata(self._rules, self._posterior, self._training)

    @property
    def diagnostics_(self) -> Diagnostics:
        """The convergence checks made at fitting. They print as a verdict."""
        self._check_fitted()
        return self._posterior.diagnostics

    @property
    def sampler_(self) -> str:
        """``"gibbs"``, ``"nuts"``, ``"exact"``, or ``"external"`` after ``from_idata``."""
        return self.diagnostics_.sampler

    @property
    def parameter_prior_(self) -> ParameterPrior | None:
        """The prior, with the ``eta`` or ``strength`` that was used."""
        self._check_fitted()
        return self._posterior.prior

    def _plan(self) -> Plan:
        prior = LKJPrior() if self.parameter_prior is None else self.parameter_prior
        if not isinstance(prior, LKJPrior | InverseWishartPrior):
            raise ValueError(
                f"parameter_prior must be an LKJPrior or InverseWishartPrior; got {prior!r}. "
                "Class proportions go in priors."
            )
        check_choice("sampler", self.sampler, ("auto", "gibbs", "nuts"))
        for name, least in {"draws": 10, "chains": 1, "tune": 10}.items():
            if not (isinstance(value := getattr(self, name), Integral) and int(value) >= least):
                raise ValueError(f"{name} must be a whole number from {least} up; got {value!r}.")
        if not (isinstance(self.target_accept, Real) and 0 < self.target_accept < 1):
            raise ValueError(f"target_accept must lie between 0 and 1; got {self.target_accept!r}.")
        sampler, seed = choose_sampler(self.sampler, prior), as_seed(self.random_state)
        sizes = int(self.chains), int(self.draws), int(self.tune)
        return Plan(prior, sampler, *sizes, self.target_accept, seed)

    def _check_settings(self, n_features: int) -> None:
        check_width(self._plan().sampler, n_features)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Moments, list[str]]:
        moments, names = super()._read(X, y, sample_weight)
        check_classes(moments)
        return moments, names

    def _estimate(self, training: Training, observed: Moments) -> dict[str, Any]:
        plan = self._plan()
        return _result(*sample(plan, training, observed), plan.seed)

    def _refit(self, training: Training, observed: Moments, index: int) -> Rules:
        plan = replace(self._plan(), seed=(self.seed_ + 1 + index) % 2**63)
        return resample(plan, training, observed, self.diagnostics_.thin)


def _result(rules: Rules, posterior: Posterior, seed: int) -> dict[str, Any]:
    if problems := posterior.diagnostics.problems:
        warnings.warn(" ".join(problems), ConvergenceWarning, stacklevel=5)
    return {"_rules": rules, "_posterior": posterior, "seed_": seed}
