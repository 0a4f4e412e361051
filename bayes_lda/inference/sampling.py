"""Choose a sampler, run it, and diagnose its draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from bayes_lda.data.reduction import Needs
from bayes_lda.data.sample import RowSample
from bayes_lda.data.seen import Seen
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.data.validation import check_choice, check_count
from bayes_lda.draws.base import Draws
from bayes_lda.draws.conjugate import ConjugateDraws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.draws.spanned import SpannedRule
from bayes_lda.inference.conjugate import conjugate_draws, conjugate_law, draw_proportions
from bayes_lda.inference.diagnostics import MIN_ESS, diagnose
from bayes_lda.inference.gibbs.cost import Cost
from bayes_lda.inference.gibbs.curved import CurvedSampler
from bayes_lda.inference.gibbs.linear import LinearSampler
from bayes_lda.inference.gibbs.walkers import Walkers
from bayes_lda.inference.held_out import Predictor, cross_validate, predictor
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.inference.pooling import POOLINGS, best_pooling
from bayes_lda.inference.prior import conjugate_prior_draw, lkj_prior_draw
from bayes_lda.model.parts import Model
from bayes_lda.model.priors import (
    MAX_LKJ_FEATURES,
    SMALL_CLASS,
    TAILS,
    InverseWishartPrior,
    LKJPrior,
    ParameterPrior,
    check_class_covariances,
    check_classes,
    check_pooling,
)
from bayes_lda.model.robust import robust
from bayes_lda.model.scaling import model_needs, pooled_dof, scale_prior
from bayes_lda.support.arrays import STORED_VALUES

MAX_FEATURES = {"gibbs": MAX_LKJ_FEATURES, "nuts": 100, "exact": 50_000}
RUN_LIMITS = {"chains": 100, "draws": 10**6, "tune": 10**6}

_REDRAWS = 256  # of each of four chains
_SKETCH_WALKERS, _SKETCH_DRAWS, _SKETCH_WARMUP = 8, 12, 8


@dataclass(frozen=True)
class Sampling(Method):
    """The settings of a ``BayesianLDA``, whose pooling is 1, or of a ``BayesianQDA``."""

    kind = "posterior"
    small_class = SMALL_CLASS

    parameter_prior: ParameterPrior | None
    sampler: str
    chains: int
    draws: int
    tune: int
    target_accept: float
    seed: int
    tails: str = "normal"
    pooling: Any = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.parameter_prior, LKJPrior | InverseWishartPrior | None):
            raise ValueError(
                "parameter_prior must be an LKJPrior or InverseWishartPrior; got "
                f"{self.parameter_prior!r}. Class proportions go in priors."
            )
        check_choice("sampler", self.sampler, ("auto", "gibbs", "nuts"))
        for name, most in RUN_LIMITS.items():
            check_count(name, getattr(self, name), 1 if name == "chains" else 10, most)
        if not (isinstance(self.target_accept, Real) and 0 < self.target_accept < 1):
            raise ValueError(f"target_accept must lie between 0 and 1; got {self.target_accept!r}.")
        check_choice("tails", self.tails, TAILS)
        check_pooling(self.pooling, also="auto")
        if isinstance(self.parameter_prior, InverseWishartPrior) and not self.is_linear:
            raise ValueError(
                "InverseWishartPrior is for normal classes with one covariance. Class covariances "
                "and Student tails take an LKJPrior."
            )

    @property
    def can_refit(self) -> bool:  # type: ignore[override]
        return getattr(self.parameter_prior, "sd_dist", None) is None

    @property
    def needs(self) -> Needs:
        return model_needs(self.pooling, self.tails, self.check_size)

    def check_size(self, n_classes: int, n_features: int) -> None:
        may_be_exact = self._chooses_prior and not self._is_student and self.pooling in (1, "auto")
        sampler = "exact" if may_be_exact else self._sampler()
        if n_features > MAX_FEATURES[sampler]:
            way_out = "the default prior and sampler, which serve thousands"
            if not self.is_linear:
                way_out = f"BayesianLDA with normal tails and {way_out}"
            if sampler == "exact":
                way_out = "PluginLDA(shrinkage='auto'), or select features first"
            elif n_features <= MAX_FEATURES["gibbs"]:
                way_out = f"sampler='gibbs', or {way_out}"
            raise ValueError(
                f"X has {n_features:,} features, and the {sampler} sampler's limit is "
                f"{MAX_FEATURES[sampler]:,}. Use {way_out}."
            )
        check_classes(n_classes, n_features)
        if self.pooling not in (1, "auto"):
            check_class_covariances(n_classes, n_features)

    def prepare(self, table: Table) -> Training:
        return self.adapted(super().prepare(table))

    def adapted(self, training: Training) -> Training:
        """A table that was prepared for normal classes, as this model needs it."""
        return robust(training) if self._is_student else training

    def estimate(self, training: Training) -> Estimate:
        if self.pooling == "auto":
            return self.settled(training).estimate(training)
        plan = self._within_storage(training)
        estimate = None
        if self._sampler() == "nuts":
            estimate = plan._nuts(training)
        elif not self._starts_exact(training):
            estimate = plan._gibbs(training, may_give_up=self._may_turn_exact)
        return estimate or plan._exact(training)

    def attempt(self, training: Training) -> Estimate | None:
        """For a curved model that can be done without: None if Gibbs mixes slowly or fails."""
        return self._within_storage(training)._gibbs(training, may_give_up=True)

    def redraw(self, training: Training, index: int, first: Estimate) -> Draws:
        """A short run, undiagnosed since the first was on much the same data."""
        assert first.diagnostics is not None
        prior = self.parameter_prior or type(first.chosen["parameter_prior"])()
        draws = min(self.draws * self.chains // 4 + 1, _REDRAWS)
        rng = np.random.default_rng([self.seed, 2, index])
        if isinstance(prior, InverseWishartPrior):
            return conjugate_draws(training, prior.strength, 4 * draws, rng)
        settled = replace(self, pooling=first.chosen.get("pooling", self.pooling))
        sampler = settled._walkers(training, 4, draws, rng)
        return sampler.run(first.diagnostics.thin, draw_proportions(training, 4 * draws, rng))

    def refitted_rule(
        self, training: Training, index: int, first: Estimate
    ) -> Callable[[Seen], Scorer]:
        if not isinstance(first.draws, ConjugateDraws):
            return super().refitted_rule(training, index, first)
        rng = np.random.default_rng([self.seed, 2, index])
        pi = np.tile(first.draws.pi[0], (_REDRAWS, 1))
        if first.draws.learns_proportions:
            pi = draw_proportions(training, _REDRAWS, rng)
        strength = getattr(self.parameter_prior, "strength", None)
        law = conjugate_law(training, strength, int(rng.integers(2**63)))
        return SpannedRule.of(training.units, law, pi).marginal

    def refit_seconds(self, training: Training, first: Estimate) -> float:
        assert first.diagnostics is not None
        if isinstance(first.draws, ConjugateDraws):
            drawing = 1e-4 * len(training.classes) ** 2
        else:
            settled = replace(self, pooling=first.chosen.get("pooling", self.pooling))
            drawing = first.diagnostics.thin * settled.cost(training).seconds * _REDRAWS / 1000
        return super().refit_seconds(training, first) + 0.01 + drawing

    def prior_draw(self, training: Training, estimate: Estimate, rng: np.random.Generator) -> Draws:
        draws, chosen = estimate.draws, estimate.chosen
        pi = rng.dirichlet(np.ones(draws.n_classes)) if draws.learns_proportions else draws.pi[0]
        if isinstance(draws, ConjugateDraws):
            return conjugate_prior_draw(draws, training, pi, rng)
        if not self.can_refit:
            raise ValueError(
                "Only PyMC can draw from your own sd_dist. Use pymc.sample_prior_predictive on "
                "build_model."
            )
        model = scale_prior(chosen["parameter_prior"], training)
        pooling = chosen.get("pooling", 1)
        class_dof = None if pooling == 1 else pooled_dof(pooling, training.moments)
        model = replace(model, class_dof=class_dof, student=self._is_student)
        return lkj_prior_draw(model, training, pi, rng)

    def sketch(self, training: Training, index: int) -> Draws | None:
        """About a hundred draws, which are enough to score held-out rows; None if they fail."""
        rng = np.random.default_rng([self.seed, 4, index])
        count = _SKETCH_WALKERS * _SKETCH_DRAWS
        if self._starts_exact(training):
            strength = getattr(self.parameter_prior, "strength", None)
            return conjugate_draws(training, strength, count, rng)
        plan = self
        if isinstance(self.parameter_prior, LKJPrior) and not self.can_refit:
            # Gibbs cannot follow the user's sd_dist, and a score hardly depends on it.
            prior = replace(self.parameter_prior, sd_dist=None, axes="features")
            plan = replace(self, parameter_prior=prior)
        sampler = plan._walkers(training, _SKETCH_WALKERS, _SKETCH_DRAWS, rng)
        sampler.warmup = _SKETCH_WARMUP
        try:
            return sampler.run(1, draw_proportions(training, count, rng))
        except np.linalg.LinAlgError:
            return None

    def settled(self, training: Training) -> "Sampling":
        """These settings, with a pooling chosen from the data in place of "auto"."""
        if not self.cost(training).is_affordable:
            return replace(self, pooling=1.0)
        candidates = [replace(self, pooling=amount) for amount in POOLINGS]

        def sketch(rows: RowSample, fold: int) -> list[Predictor | None]:
            own = self.prepare(training.table_of(rows.values, rows.codes, rows.totals, self.needs))
            sketches = (candidate.sketch(own, fold) for candidate in candidates)
            return [None if draws is None else predictor(own, draws) for draws in sketches]

        held_out = cross_validate(training, sketch, len(POOLINGS), self.seed)
        return replace(self, pooling=best_pooling(held_out))

    def cost(self, training: Training) -> Cost:
        return Cost(training, self.pooling != 1, self._is_student)

    @property
    def _is_student(self) -> bool:
        return self.tails == "student"

    @property
    def is_linear(self) -> bool:
        return self.pooling == 1 and not self._is_student

    @property
    def _chooses_prior(self) -> bool:
        return self.parameter_prior is None and self.sampler == "auto"

    @property
    def _may_turn_exact(self) -> bool:
        return self._chooses_prior and self.is_linear

    def _within_storage(self, training: Training) -> "Sampling":
        """These settings, with fewer draws if a variable would outgrow its bound."""
        n_classes, p = training.moments.means.shape
        largest, fewest = n_classes * p, MIN_ESS
        if not self.is_linear:  # every matrix is kept
            largest = max(largest, p * p * (n_classes if self.pooling < 1 else 1))
            fewest *= 4
        storable = max(
            STORED_VALUES // (largest * self.chains), math.ceil(fewest / self.chains), 10
        )
        return replace(self, draws=min(self.draws, storable))

    def _chosen(self, prior: ParameterPrior) -> dict[str, Any]:
        return {"parameter_prior": prior, "pooling": float(self.pooling)}

    def _starts_exact(self, training: Training) -> bool:
        if self._may_turn_exact:
            return not self.cost(training).is_quick
        return self._sampler() == "exact"

    def _sampler(self) -> str:
        if isinstance(self.parameter_prior, InverseWishartPrior):
            if self.sampler != "auto":
                raise ValueError("InverseWishartPrior is drawn from exactly: leave sampler='auto'.")
            return "exact"
        if self.can_refit:
            return "gibbs" if self.sampler == "auto" else self.sampler
        if self.sampler == "gibbs":
            raise ValueError(
                "sampler='gibbs' cannot follow your own sd_dist: use 'nuts' or 'auto'."
            )
        return "nuts"

    def _gibbs(self, training: Training, may_give_up: bool) -> Estimate | None:
        """None if it ``may_give_up``, and proves slow or singular."""
        rng = np.random.default_rng(self.seed)
        sampler = self._walkers(training, self.chains, self.draws, rng)
        cost = self.cost(training)
        pi = draw_proportions(training, self.chains * self.draws, rng)
        thin = cost.first_thinning
        longest = cost.longest_thinning
        spent = 0
        while True:
            try:
                draws = sampler.run(thin, pi)
            except np.linalg.LinAlgError:
                if may_give_up:
                    return None
                raise ValueError(
                    "The covariance became singular while sampling: some columns are, or are very "
                    "nearly, combinations of others. Drop the redundant ones."
                ) from None
            diagnostics = diagnose(draws, training.names, {}, "gibbs", self.chains, thin)
            efficiency = diagnostics.min_ess / len(pi)
            # Thinning cures correlated draws, and nothing else: not too few draws, nor one chain.
            if diagnostics.ok or thin == longest or not efficiency < 0.4 or len(pi) <= MIN_ESS:
                return Estimate(draws, self._chosen(sampler.model.stated), diagnostics)
            spent += thin
            thin = min(thin * int(np.clip(math.ceil(0.2 / efficiency), 2, 8)), longest)
            # A curved model has no exact stand-in, so it always gets a second sweep a draw.
            is_owed = thin <= 2 and not self.is_linear
            if may_give_up and not (is_owed or cost.is_bearable(spent + thin)):
                return None

    def _walkers(
        self, training: Training, chains: int, draws: int, rng: np.random.Generator
    ) -> Walkers:
        sampler = LinearSampler if self.is_linear else CurvedSampler
        return sampler(training, self._model(training), chains, draws, rng)

    def _model(self, training: Training) -> Model:
        assert not isinstance(self.parameter_prior, InverseWishartPrior)
        return scale_prior(self.parameter_prior or LKJPrior(), training, self.pooling, self.tails)

    def _nuts(self, training: Training) -> Estimate:
        from bayes_lda.inference.nuts import sample_nuts

        model = self._model(training)
        pi = draw_proportions(training, self.chains * self.draws, np.random.default_rng(self.seed))
        names = ("seed", "chains", "draws", "tune", "target_accept")
        draws, stats = sample_nuts(
            training, model, {name: getattr(self, name) for name in names}, pi
        )
        diagnostics = diagnose(draws, training.names, stats, "nuts", self.chains)
        return Estimate(draws, self._chosen(model.stated), diagnostics, stats)

    def _exact(self, training: Training) -> Estimate:
        strength = getattr(self.parameter_prior, "strength", None)
        rng = np.random.default_rng(self.seed)
        draws = conjugate_draws(training, strength, self.chains * self.draws, rng)
        # Exact draws are independent, so their thousands of other series have nothing to reveal.
        variables = {name: draws.variables()[name] for name in ("pi", "intercept")}
        chosen = self._chosen(InverseWishartPrior(draws.law.scale.ridge))
        diagnostics = diagnose(draws, training.names, {}, "exact", self.chains, variables=variables)
        return Estimate(draws, chosen, diagnostics)
