"""Bayesian linear discriminant analysis."""

from dataclasses import fields, replace
from functools import partial
from typing import Any, Literal, Self

import pandas as pd

from bayes_lda.data.training import read_table
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.external import External, read_idata
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import LKJPrior, ParameterPrior
from bayes_lda.support.intervals import Interval, check_prob, widened_bounds
from bayes_lda.support.printing import listing
from bayes_lda.support.randomness import RandomState, as_seed


class BayesianLDA(BaseLDA):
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
            Predictions use normal classes with those parameters, whatever your likelihood was.
        X, y
            The training rows, for their names, labels and scales.
        random_state : int, Generator, RandomState or None
            Seeds the bands and checks made from the fit.

        Returns
        -------
        BayesianLDA
            Any other variables are diagnosed, and kept in ``idata_``.

        Examples
        --------
        >>> bl.BayesianLDA.from_idata(fit.idata_, X, y).sampler_
        'external'
        """
        estimator = cls(random_state=random_state)
        method = External(as_seed(random_state))
        fit = estimator._fitted(
            read_table(X, y, needs=method.needs), method, partial(read_idata, idata)
        )
        # Without the table, partial_fit cannot silently swap the user's model for the default.
        return estimator.hold(replace(fit, table=None))

    def predict_proba_interval(self, X: Any, prob: float = 0.95) -> Interval:
        """Intervals for the class probabilities, widened on the log-odds by ``widening_``.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
        prob : float

        Returns
        -------
        Interval
            Each part is shaped (rows, classes).

        Examples
        --------
        >>> interval = fit.predict_proba_interval(X[133:134])
        >>> bool(interval.lower[0, 2] < 0.5 < interval.upper[0, 2])
        True
        """
        check_prob(prob)
        fit = self.fit_
        values = self._values(X)
        widening = self.widening_
        ends = fit.evaluate(lambda own, rows: own.probability_bounds(rows, prob, widening), values)
        estimate = fit.among_classes(fit.probabilities(values), 0)
        return Interval.around(estimate, fit.among_classes(ends, 0).swapaxes(0, 1), prob, widening)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """ArviZ's table of the proportions, means, sds, coefficients and intercepts.

        Parameters
        ----------
        prob : float

        Returns
        -------
        DataFrame
            The intervals of coefficients and intercepts are widened by ``widening_``.

        Examples
        --------
        >>> round(float(fit.summary().loc["mu[0, sepal length (cm)]", "mean"]), 1)
        5.0
        """
        import arviz_stats

        check_prob(prob)
        variables = self.fit_.draws.variables()
        names = [name for name in variables if name != "Sigma"]
        if not self.fit_.draws.learns_proportions:
            names.remove("pi")
        table = arviz_stats.summary(
            self.idata_, var_names=names, ci_prob=prob, ci_kind="eti", round_to="none"
        )
        for name in ("coef", "intercept"):
            draws = variables[name][1].reshape(len(self.fit_.draws), -1)
            bounds = widened_bounds(draws.T, prob, self.widening_)
            table.loc[table.index.str.startswith(f"{name}["), table.columns[2:4]] = bounds.T
        return table

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and the prior's own as in ``parameter_prior__eta=3``.

        Parameters
        ----------
        **params

        Returns
        -------
        self

        Examples
        --------
        >>> bl.BayesianLDA().set_params(parameter_prior__eta=3).parameter_prior
        LKJPrior(eta=3)
        """
        prefix = "parameter_prior__"
        nested = {key.removeprefix(prefix): params.pop(key) for key in [*params] if prefix in key}
        if nested:
            prior = params.get("parameter_prior", self.parameter_prior) or LKJPrior()
            if unknown := nested.keys() - {field.name for field in fields(prior)}:
                raise ValueError(f"Invalid parameter {listing(unknown)} for {prior!r}.")
            params["parameter_prior"] = replace(prior, **nested)
        return super().set_params(**params)

    @property
    def widening_(self) -> float:
        """How far intervals are stretched, from 1 up, because the rows are not normal (eq. 20)."""
        return self.fit_.estimate.widening

    @property
    def idata_(self) -> Any:
        """The draws as an ArviZ ``DataTree``, in your units and names."""
        return self.fit_.idata

    @property
    def diagnostics_(self) -> Diagnostics:
        """The convergence checks made at fitting. They print as a verdict."""
        diagnostics = self.fit_.estimate.diagnostics
        assert diagnostics is not None
        return diagnostics

    @property
    def sampler_(self) -> str:
        """``"gibbs"``, ``"nuts"``, ``"exact"``, or ``"external"`` after ``from_idata``."""
        return self.diagnostics_.sampler

    @property
    def parameter_prior_(self) -> ParameterPrior | None:
        """The prior that was used, with what was chosen from the data filled in."""
        return self.fit_.estimate.chosen["parameter_prior"]

    @property
    def seed_(self) -> int:
        """The ``random_state`` that repeats this fit."""
        return self.fit_.method.seed

    def _method(self) -> Sampling:
        run = self.chains, self.draws, self.tune, self.target_accept
        return Sampling(self.parameter_prior, self.sampler, *run, as_seed(self.random_state))
