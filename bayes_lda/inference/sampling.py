"""Choose a sampler, run it, and diagnose its draws."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from bayes_lda.data.reduction import Needs
from bayes_lda.data.training import Training
from bayes_lda.data.validation import check_choice, check_count
from bayes_lda.draws.base import Draws
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.inference.conjugate import conjugate_draws, draw_proportions
from bayes_lda.inference.diagnostics import MIN_ESS, diagnose
from bayes_lda.inference.gibbs.cost import first_thinning, is_bearable, is_quick, longest_thinning
from bayes_lda.inference.gibbs.driver import GibbsSampler
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.model.parts import Model
from bayes_lda.model.priors import (
    MAX_LKJ_FEATURES,
    SMALL_CLASS,
    InverseWishartPrior,
    LKJPrior,
    ParameterPrior,
    check_classes,
)
from bayes_lda.model.scaling import scale_prior
from bayes_lda.support.arrays import STORED_VALUES

MAX_FEATURES = {"gibbs": MAX_LKJ_FEATURES, "nuts": 100, "exact": 50_000}
RUN_LIMITS = {"chains": 100, "draws": 10**6, "tune": 10**6}

_REDRAWS = 256  # of each chain


@dataclass(frozen=True)
class Sampling(Method):
    """A ``BayesianLDA``'s settings."""

    kind = "posterior"
    small_class = SMALL_CLASS

    parameter_prior: ParameterPrior | None
    sampler: str
    chains: int
    draws: int
    tune: int
    target_accept: float
    seed: int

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

    @property
    def can_refit(self) -> bool:  # type: ignore[override]
        return getattr(self.parameter_prior, "sd_dist", None) is None

    @property
    def needs(self) -> Needs:
        return Needs(sample=True, check_size=self.check_size)

    def check_size(self, n_classes: int, n_features: int) -> None:
        sampler = "exact" if self._chooses_prior else self._sampler()
        if n_features > MAX_FEATURES[sampler]:
            way_out = "the default prior and sampler, which serve thousands"
            if sampler == "exact":
                way_out = "PluginLDA(shrinkage='auto'), or select features first"
            elif n_features <= MAX_FEATURES["gibbs"]:
                way_out = f"sampler='gibbs', or {way_out}"
            raise ValueError(
                f"X has {n_features:,} features, and the {sampler} sampler's limit is "
                f"{MAX_FEATURES[sampler]:,}. Use {way_out}."
            )
        check_classes(n_classes, n_features)

    def estimate(self, training: Training) -> Estimate:
        storable = STORED_VALUES // (training.moments.means.size * self.chains)
        storable = max(storable, math.ceil(MIN_ESS / self.chains))
        plan = replace(self, draws=min(self.draws, max(storable, 10)))
        sampler, estimate = self._sampler(), None
        if sampler == "nuts":
            estimate = plan._nuts(training)
        elif sampler == "gibbs" and (not self._chooses_prior or is_quick(training)):
            estimate = plan._gibbs(training)
        return estimate or plan._exact(training)

    def redraw(self, training: Training, index: int, first: Estimate) -> Draws:
        """A short run, undiagnosed since the first was on much the same data."""
        assert first.diagnostics is not None
        prior = self.parameter_prior or type(first.chosen["parameter_prior"])()
        draws = min(self.draws * self.chains // 4 + 1, _REDRAWS)
        rng = np.random.default_rng([self.seed, 2, index])
        if isinstance(prior, InverseWishartPrior):
            return conjugate_draws(training, prior.strength, 4 * draws, rng)
        sampler = GibbsSampler(training, scale_prior(prior, training), 4, draws, rng)
        return sampler.run(first.diagnostics.thin, draw_proportions(training, 4 * draws, rng))

    @property
    def _chooses_prior(self) -> bool:
        return self.parameter_prior is None and self.sampler == "auto"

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

    def _gibbs(self, training: Training) -> Estimate | None:
        """None if the prior is ours to choose, and this one proves slow or singular."""
        model = self._model(training)
        rng = np.random.default_rng(self.seed)
        sampler = GibbsSampler(training, model, self.chains, self.draws, rng)
        pi = draw_proportions(training, self.chains * self.draws, rng)
        thin = first_thinning(training)
        longest = longest_thinning(training)
        spent = 0
        while True:
            try:
                draws = sampler.run(thin, pi)
            except np.linalg.LinAlgError:
                if self._chooses_prior:
                    return None
                raise ValueError(
                    "The covariance became singular while sampling: some columns are, or are very "
                    "nearly, combinations of others. Drop the redundant ones."
                ) from None
            diagnostics = diagnose(
                draws.variables(), training.names, {}, "gibbs", self.chains, thin
            )
            efficiency = diagnostics.min_ess / len(pi)
            # Thinning cures correlated draws, and nothing else: not too few draws, nor one chain.
            if diagnostics.ok or thin == longest or not efficiency < 0.4 or len(pi) <= MIN_ESS:
                return Estimate(draws, {"parameter_prior": model.stated}, diagnostics)
            spent += thin
            thin = min(thin * int(np.clip(math.ceil(0.2 / efficiency), 2, 8)), longest)
            if self._chooses_prior and not is_bearable(training, spent + thin):
                return None

    def _model(self, training: Training) -> Model:
        assert not isinstance(self.parameter_prior, InverseWishartPrior)
        return scale_prior(self.parameter_prior or LKJPrior(), training)

    def _nuts(self, training: Training) -> Estimate:
        from bayes_lda.inference.nuts import sample_nuts

        model, units = self._model(training), training.units
        rng = np.random.default_rng(self.seed)
        names = ("seed", "chains", "draws", "tune", "target_accept")
        means, factors, stats = sample_nuts(training, model, {n: getattr(self, n) for n in names})
        factors *= units.scale[:, None]
        pi = draw_proportions(training, self.chains * self.draws, rng)
        draws = SampledDraws.of(units, pi, units.restore(means), factors @ factors.mT)
        diagnostics = diagnose(draws.variables(), training.names, stats, "nuts", self.chains)
        return Estimate(draws, {"parameter_prior": model.stated}, diagnostics, stats)

    def _exact(self, training: Training) -> Estimate:
        strength = getattr(self.parameter_prior, "strength", None)
        rng = np.random.default_rng(self.seed)
        draws = conjugate_draws(training, strength, self.chains * self.draws, rng)
        # Exact draws are independent, so their thousands of other series have nothing to reveal.
        variables = {name: draws.variables()[name] for name in ("pi", "intercept")}
        chosen = {"parameter_prior": InverseWishartPrior(draws.law.scale.ridge)}
        return Estimate(
            draws, chosen, diagnose(variables, training.names, {}, "exact", self.chains)
        )
