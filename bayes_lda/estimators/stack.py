"""A weighted mixture of Bayesian discriminant analyses."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

from bayes_lda.estimators.bayesian import BayesianLDA, BayesianQDA
from bayes_lda.estimators.posterior import ModelPosterior, Posterior
from bayes_lda.inference.sampling import Sampling
from bayes_lda.inference.stacking import Candidate, Stacking
from bayes_lda.model.priors import InverseWishartPrior
from bayes_lda.support.printing import as_text
from bayes_lda.support.randomness import RandomState, as_seed

_FEATURES = {
    (): "raw",
    (StandardScaler,): "raw",
    (PowerTransformer,): "power",
    (StandardScaler, PowerTransformer): "standardised power",
}
_IN_UNITS = ("mean", "mean_scale", "sd_scale", "sd_dist")


class BayesianStack(Posterior):
    """Several models, weighted by how well their mixture predicts held-out labels (eq. 26).

    Probabilities, intervals and bands come from the members' draws, mixed in those proportions.
    A stack works on every row, so it takes up to 100,000, and a loaded one takes no more batches.

    Parameters
    ----------
    estimators : list, list of (name, member) pairs, or mapping by name, optional
        Each member is a ``BayesianLDA`` or ``BayesianQDA``, alone or as in
        ``make_pipeline(StandardScaler(), PowerTransformer(), member)``. By default ten, which span
        shared and pooled covariances, both tails, and raw and power-transformed features. Those
        that would be slow on the table are left out. A power stays between -2 and 4, and goes on
        straight past the range of the training rows.
    draws : int
        For each of four chains of the default members. Your own members keep theirs.
    priors, n_components
        As for ``BayesianLDA``.
    random_state : int, Generator, RandomState or None
        Seeds the folds and every member, in place of the member's own.

    References
    ----------
    Yao, Vehtari, Simpson and Gelman (2018), "Using stacking to average Bayesian predictive
    distributions", Bayesian Analysis 13(3).

    Examples
    --------
    >>> stack = bl.BayesianStack([bl.BayesianLDA(), bl.BayesianQDA(pooling=0.5)]).fit(X, y)
    >>> stack.weights_.index.tolist()
    ['LDA', 'QDA 0.5']
    """

    kind = "BayesianStack"

    def __init__(
        self,
        estimators: Any = None,
        priors: Any = None,
        draws: int = 1000,
        n_components: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.estimators = estimators
        self.priors = priors
        self.draws = draws
        self.n_components = n_components
        self.random_state = random_state

    def summary(self) -> pd.DataFrame:
        """Each member's weight, its log loss alone on the held-out folds, and its widening.

        Returns
        -------
        DataFrame
            ``print(stack)`` shows it too. A member of weight 0 is not fitted, so has no widening.

        Examples
        --------
        >>> stack = bl.BayesianStack({"only": bl.BayesianLDA()}).fit(X, y)
        >>> float(stack.summary().loc["only", "weight"])
        1.0
        """
        chosen = self.fit_.estimate.chosen
        columns = {"weight": "weights", "log_loss": "log_loss", "widening": "widenings"}
        table = {column: chosen[key] for column, key in columns.items()}
        return pd.DataFrame(table, pd.Index(chosen["names"], name="member"))

    @property
    def weights_(self) -> pd.Series:
        """By the name of each member that was tried. They sum to 1."""
        return self.summary()["weight"]

    def __str__(self) -> str:
        return f"{self!r}\n{as_text(self.summary())}" if self._fit else repr(self)

    def _method(self) -> Stacking:
        is_default = self.estimators is None
        candidates = _defaults(self.draws) if is_default else _stated(self.estimators)
        seed = as_seed(self.random_state)
        seeded = tuple(replace(own, method=replace(own.method, seed=seed)) for own in candidates)
        return Stacking(seeded, is_default, seed)


def _defaults(draws: int) -> list[Candidate]:
    linear = [BayesianLDA(), BayesianLDA(parameter_prior=InverseWishartPrior())]
    curved = [BayesianQDA(0.8), BayesianQDA(0.5, "student")]
    models = {
        "raw": [*linear, BayesianLDA(tails="student"), *curved],
        "standardised power": [*linear, BayesianQDA(0.5), *curved],
    }
    candidates = []
    for features, own in models.items():
        methods = (model.set_params(draws=draws)._method() for model in own)
        candidates += [Candidate(_name(method, features), method, features) for method in methods]
    return candidates


def _stated(estimators: Any) -> list[Candidate]:
    if not (isinstance(estimators, Mapping | list | tuple) and estimators):
        raise ValueError(f"estimators must be a list or mapping of members; got {estimators!r}.")
    candidates: list[Candidate] = []
    for item in estimators.items() if isinstance(estimators, Mapping) else estimators:
        is_named = isinstance(item, tuple) and len(item) == 2
        method, features = _read_member(item[1] if is_named else item)
        name = str(item[0]) if is_named else _name(method, features)
        while any(name == earlier.name for earlier in candidates):
            name = f"{name} (member {len(candidates) + 1})"
        candidates.append(Candidate(name, method, features))
    return candidates


def _read_member(member: Any) -> tuple[Sampling, str]:
    *steps, model = [step for _, step in member.steps] if isinstance(member, Pipeline) else [member]
    features = _FEATURES.get(tuple(map(type, steps)))
    if not isinstance(model, ModelPosterior) or features is None or not all(map(_is_plain, steps)):
        raise ValueError(
            "A member must be a BayesianLDA or BayesianQDA, alone or in a pipeline after "
            f"StandardScaler(), PowerTransformer() or both; got {member!r}."
        )
    if model.priors is not None:
        raise ValueError("Give priors to the stack, and not to its members.")
    if steps and any(getattr(model.parameter_prior, name, None) is not None for name in _IN_UNITS):
        raise ValueError("A prior in your own units cannot follow a transform of the features.")
    return model._method(), features


def _is_plain(step: Any) -> bool:
    """Whether it has the default settings, but for those that change no prediction."""
    settings = step.get_params() | {"copy": True, "standardize": True}
    return all(settings[name] == value for name, value in type(step)().get_params().items())


def _name(method: Sampling, features: str) -> str:
    parts = ["LDA" if method.pooling == 1 else f"QDA {method.pooling}"]
    parts += ["conjugate"] * isinstance(method.parameter_prior, InverseWishartPrior)
    parts += ["Student"] * (method.tails == "student")
    parts += ["power"] * (features != "raw")
    return ", ".join(parts)
