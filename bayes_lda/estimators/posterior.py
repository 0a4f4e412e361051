"""What estimators with a posterior add to the others."""

from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayes_lda.data.containers import MAX_EXPANDED_CELLS, row_index, row_labels
from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import class_labels
from bayes_lda.data.training import read_table
from bayes_lda.data.validation import check_count
from bayes_lda.draws.scorer import Scorer, softmax_in_place
from bayes_lda.draws.weights import row_weights
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.summary import summary
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.external import External, posterior_of, read_idata
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import LKJPrior, ParameterPrior
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import Interval, check_prob
from bayes_lda.support.printing import listing
from bayes_lda.support.randomness import RandomState, as_seed


class Posterior(BaseLDA):
    """The intervals and diagnostics of every Bayesian estimator."""

    random_state: RandomState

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
        ends = fit.evaluate(
            lambda own, rows: own.probability_bounds(rows, prob, widening),
            values,
            fit.for_quantiles,
        )
        estimate = fit.among_classes(fit.probabilities(values), 0)
        bounds = fit.among_classes(ends, 0).swapaxes(0, 1)
        labels = row_labels(X, len(values)), class_labels(self.classes_)
        return Interval.around(estimate, bounds, prob, widening, labels)

    def predict_proba_draws(self, X: Any) -> Floats:
        """The class probabilities under each draw. ``predict_proba`` estimates their mean.

        They are the plain posterior's, so their spread is not widened.

        Parameters
        ----------
        X : array or frame of shape (rows, features)
            Draws x rows x classes may reach 2**27 (1 GB).

        Returns
        -------
        (draws, rows, classes) array
            The draws run through each chain in turn.

        Examples
        --------
        >>> fit.predict_proba_draws(X[:2]).shape
        (4000, 2, 3)
        """
        fit, values = self.fit_, self._values(X)
        n_draws = len(fit.draws)
        most = MAX_EXPANDED_CELLS // (n_draws * len(self.classes_))
        if len(values) > most:
            raise ValueError(
                f"The draws of {len(values):,} rows would take over 1 GB. Pass up to {most:,} at a "
                "time, or use predict_proba_interval."
            )

        def of_block(scorer: Scorer, rows: Floats) -> Floats:
            shares = softmax_in_place(scorer.scores(rows), np.float64)
            # Rows with gaps have only the draws whose covariance was stored.
            return shares.repeat(-(-n_draws // scorer.n_draws), axis=2)[..., :n_draws]

        return fit.among_classes(np.moveaxis(fit.evaluate(of_block, values), 2, 0), 0)

    def thinned(self, draws: int) -> Self:
        """Return a copy with fewer draws, which saves to a small file and predicts quickly.

        Its Monte Carlo error is larger. ``widening_`` and ``diagnostics_`` stay the whole run's.

        Parameters
        ----------
        draws : int
            In all, rounded down to as many from each chain, and at least ten from each.

        Returns
        -------
        An estimator of the same type

        Examples
        --------
        >>> fit.thinned(200).predict_proba_draws(X[:1]).shape
        (200, 1, 3)
        """
        check_count("draws", draws, 10 * self.diagnostics_.chains, 10**9)
        return clone(self).hold(self.fit_.thinned(draws), self._held)

    @property
    def widening_(self) -> float:
        """How far intervals are stretched, from 1 up, because the rows are not normal (eq. 20)."""
        return self.fit_.estimate.widening

    @property
    def diagnostics_(self) -> Diagnostics:
        """The convergence checks made at fitting. They print as a verdict."""
        diagnostics = self.fit_.estimate.diagnostics
        assert diagnostics is not None
        return diagnostics

    @property
    def seed_(self) -> int:
        """The ``random_state`` that repeats this fit."""
        return self.fit_.method.seed


class ModelPosterior(Posterior):
    """What ``BayesianLDA`` and ``BayesianQDA`` have, as posteriors of one model each."""

    parameter_prior: ParameterPrior | None
    sampler: str
    draws: int
    chains: int
    tune: int
    target_accept: float
    tails: str = "normal"

    @classmethod
    def from_idata(
        cls, idata: Any, X: Any, y: Any, random_state: RandomState = 0, tails: str | None = None
    ) -> Self:
        """Make a fitted estimator from draws of your own model.

        Parameters
        ----------
        idata : DataTree
            Its posterior has ``pi``, ``mu`` and ``Sigma`` in your units, as ``build_model``'s has.
            For ``BayesianQDA``, ``Sigma`` may be (class, feature, feature_bis).
        X, y
            The training rows, for their names, labels and scales.
        random_state : int, Generator, RandomState or None
            Seeds the bands and checks made from the fit.
        tails : {"normal", "student"}, optional
            The classes that predictions use, whatever your likelihood was. By default they are
            Student if the posterior has a variable ``degrees_of_freedom``.

        Returns
        -------
        An estimator of this type
            Any other variables are diagnosed, and kept in ``idata_``.

        Examples
        --------
        >>> bl.BayesianLDA.from_idata(fit.idata_, X, y).sampler_
        'external'
        """
        posterior = posterior_of(idata)
        if tails is None:
            tails = "student" if "degrees_of_freedom" in posterior else "normal"
        estimator = cls(random_state=random_state, tails=tails)
        is_shared = "Sigma" in posterior and posterior["Sigma"].ndim == 4
        by_class = estimator._method().pooling != 1 and not is_shared
        method = External(as_seed(random_state))
        read = partial(read_idata, idata, by_class=by_class, student=tails == "student")
        fit = estimator._fitted(read_table(X, y, needs=method.needs), method, read)
        # Without the table, partial_fit cannot silently swap the user's model for the default.
        return estimator.hold(replace(fit, table=None))

    def row_weights(self, X: Any, y: Any) -> pd.Series:
        """Each row's posterior mean weight under Student tails (eq. 22).

        An ordinary row has a weight near 1, and an outlier one near 0. With normal tails all are 1.

        Parameters
        ----------
        X, y
            Usually the training rows. A fit keeps no weights, so that its file says nothing of any
            one row.

        Returns
        -------
        Series
            With X's index, if it has one.

        Examples
        --------
        >>> spoiled = X.copy()
        >>> spoiled.loc[7, "sepal width (cm)"] = 34
        >>> student = bl.BayesianLDA(tails="student").fit(spoiled, y)
        >>> int(student.row_weights(spoiled, y).idxmin())
        7
        """
        X, y, _ = paired(X, y)
        fit = self.fit_
        weights = row_weights(fit.draws, fit.training, *fit.labelled_rows(X, y))
        return pd.Series(weights, row_index(X), name="weight")

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """ArviZ's table of the proportions, means, sds, and any coefficients and intercepts.

        Parameters
        ----------
        prob : float

        Returns
        -------
        DataFrame
            The intervals of coefficients and intercepts are widened by ``widening_``. Exact draws
            are independent, so their effective size is their number and their R-hat is 1.

        Examples
        --------
        >>> round(float(fit.summary().loc["mu[0, sepal length (cm)]", "mean"]), 1)
        5.0
        """
        check_prob(prob)
        return summary(self.fit_, self.diagnostics_, prob)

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
    def idata_(self) -> Any:
        """The draws as an ArviZ ``DataTree``, in your units and names."""
        return self.fit_.idata

    @property
    def sampler_(self) -> str:
        """``"gibbs"``, ``"nuts"``, ``"exact"``, or ``"external"`` after ``from_idata``."""
        return self.diagnostics_.sampler

    @property
    def parameter_prior_(self) -> ParameterPrior | None:
        """The prior that was used, with what was chosen from the data filled in."""
        return self.fit_.estimate.chosen["parameter_prior"]

    @property
    def degrees_of_freedom_(self) -> float:
        """The posterior median for Student tails, from 3 to 200; infinite for normal ones."""
        return self.fit_.draws.typical_degrees or np.inf

    def _method(self) -> Sampling:
        raise NotImplementedError

    def _sampling(self, pooling: Any) -> Sampling:
        run = self.chains, self.draws, self.tune, self.target_accept
        seed = as_seed(self.random_state)
        return Sampling(self.parameter_prior, self.sampler, *run, seed, self.tails, pooling)
