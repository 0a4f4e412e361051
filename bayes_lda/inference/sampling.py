"""Choose a sampler, run it, and diagnose its draws."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.data.validation import check_choice, check_count
from bayes_lda.draws.base import Draws
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.inference.conjugate import conjugate_draws
from bayes_lda.inference.diagnostics import MIN_ESS, diagnose
from bayes_lda.inference.gibbs.driver import GibbsSampler
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.model.priors import MAX_LKJ_FEATURES, InverseWishartPrior, LKJPrior, ParameterPrior
from bayes_lda.model.scaling import scale_prior
from bayes_lda.support.arrays import STORED_VALUES, Floats

MAX_FEATURES = {"gibbs": MAX_LKJ_FEATURES, "nuts": 100, "exact": 50_000}
MAX_CLASSES = 500
MAX_MEANS = 100_000  # classes x features

_REDRAWS = 256  # of each chain


@dataclass(frozen=True)
class Sampling(Method):
    """A ``BayesianLDA``'s settings."""

    kind = "posterior"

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
        for name, least in {"draws": 10, "chains": 1, "tune": 10}.items():
            check_count(name, getattr(self, name), least)
        if not (isinstance(self.target_accept, Real) and 0 < self.target_accept < 1):
            raise ValueError(f"target_accept must lie between 0 and 1; got {self.target_accept!r}.")

    @property
    def prior(self) -> ParameterPrior:
        return self.parameter_prior or LKJPrior()

    @property
    def can_refit(self) -> bool:  # type: ignore[override]
        return getattr(self.prior, "sd_dist", None) is None

    def check_width(self, n_features: int) -> None:
        sampler = self._sampler()
        if n_features > MAX_FEATURES[sampler]:
            way_out = "parameter_prior=InverseWishartPrior(), which serves thousands"
            if sampler == "exact":
                way_out = "PluginLDA(shrinkage='auto'), or select features first"
            elif n_features <= MAX_FEATURES["gibbs"]:
                way_out = f"sampler='gibbs', or {way_out}"
            raise ValueError(
                f"X has {n_features:,} features, and the {sampler} sampler's limit is "
                f"{MAX_FEATURES[sampler]:,}. Use {way_out}."
            )

    def check_table(self, table: Table) -> None:
        size, n_classes = table.complete.means.size, len(table.classes)
        if size > MAX_MEANS or n_classes > MAX_CLASSES:
            raise ValueError(
                f"With {n_classes:,} classes, classes x features is {size:,}; a posterior's limits "
                f"are {MAX_CLASSES} and {MAX_MEANS:,}. Use PluginLDA(shrinkage='auto')."
            )

    def estimate(self, training: Training) -> Estimate:
        storable = max(STORED_VALUES // training.moments.means.size, MIN_ESS) // self.chains
        plan = replace(self, draws=min(self.draws, max(storable, 10)))
        run = {"gibbs": plan._gibbs, "nuts": plan._nuts, "exact": plan._exact}[self._sampler()]
        return run(training, np.random.default_rng(self.seed))

    def redraw(self, training: Training, index: int, first: Estimate) -> Draws:
        """A short run, undiagnosed since the first was on much the same data."""
        assert first.diagnostics is not None
        draws = int(np.clip(self.draws * self.chains // 4 + 1, 10, _REDRAWS))
        plan = replace(self, chains=4, draws=draws, seed=(self.seed + 1 + index) % 2**63)
        if isinstance(self.prior, InverseWishartPrior):
            return plan.estimate(training).draws
        rng, model = np.random.default_rng(plan.seed), scale_prior(self.prior, training)
        sampler = GibbsSampler(training, model, plan.chains, plan.draws, rng)
        return sampler.run(first.diagnostics.thin, plan._proportions(training, rng))

    def _sampler(self) -> str:
        if isinstance(self.prior, InverseWishartPrior):
            if self.sampler != "auto":
                raise ValueError("InverseWishartPrior is drawn from exactly: leave sampler='auto'.")
            return "exact"
        if self.prior.sd_dist is None:
            return "gibbs" if self.sampler == "auto" else self.sampler
        if self.sampler == "gibbs":
            raise ValueError(
                "sampler='gibbs' cannot follow your own sd_dist: use 'nuts' or 'auto'."
            )
        return "nuts"

    def _gibbs(self, training: Training, rng: np.random.Generator) -> Estimate:
        assert isinstance(self.prior, LKJPrior)
        model = scale_prior(self.prior, training)
        sampler = GibbsSampler(training, model, self.chains, self.draws, rng)
        pi = self._proportions(training, rng)
        # A slowly mixing run spends more sweeps on each draw, but fewer where they cost more.
        thin, longest = 1, int(np.clip(5e7 // training.moments.n_features**3, 4, 32))
        while True:
            try:
                draws = sampler.run(thin, pi)
            except np.linalg.LinAlgError:
                raise ValueError(
                    "The covariance became singular while sampling: some columns are, or are very "
                    "nearly, combinations of others. Drop the redundant ones."
                ) from None
            diagnostics = diagnose(draws.variables(), {}, "gibbs", self.chains, thin)
            efficiency = diagnostics.min_ess / len(pi)
            # Thinning cures correlated draws, and nothing else: not too few draws, nor one chain.
            if diagnostics.ok or thin == longest or not efficiency < 0.4 or len(pi) <= MIN_ESS:
                return Estimate(draws, {"parameter_prior": model.stated}, diagnostics)
            thin = min(thin * int(np.clip(math.ceil(0.2 / efficiency), 2, 8)), longest)

    def _nuts(self, training: Training, rng: np.random.Generator) -> Estimate:
        from bayes_lda.inference.nuts import sample_nuts

        assert isinstance(self.prior, LKJPrior)
        model, units = scale_prior(self.prior, training), training.units
        names = ("seed", "chains", "draws", "tune", "target_accept")
        means, factors, stats = sample_nuts(training, model, {n: getattr(self, n) for n in names})
        factors *= units.scale[:, None]
        pi = self._proportions(training, rng)
        draws = SampledDraws.of(units, pi, units.restore(means), factors @ factors.mT)
        diagnostics = diagnose(draws.variables(), stats, "nuts", self.chains)
        return Estimate(draws, {"parameter_prior": model.stated}, diagnostics, stats)

    def _exact(self, training: Training, rng: np.random.Generator) -> Estimate:
        assert isinstance(self.prior, InverseWishartPrior)
        draws = conjugate_draws(training, self.prior.strength, self.chains * self.draws, rng)
        # Exact draws are independent, so their thousands of other series have nothing to reveal.
        variables = {name: draws.variables()[name] for name in ("pi", "intercept")}
        chosen = {"parameter_prior": InverseWishartPrior(draws.law.scale.ridge)}
        return Estimate(draws, chosen, diagnose(variables, {}, "exact", self.chains))

    def _proportions(self, training: Training, rng: np.random.Generator) -> Floats:
        return rng.dirichlet(training.moments.counts + 1, self.chains * self.draws)
