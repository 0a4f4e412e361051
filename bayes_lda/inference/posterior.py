"""Choose a sampler, run it, and return its draws as diagnosed rules."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_lda.arrays import STORED_VALUES, Floats
from bayes_lda.covariance import CovarianceDraws
from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.inference.conjugate import conjugate_law, draw_means
from bayes_lda.inference.diagnostics import MIN_ESS, Diagnostics, diagnose
from bayes_lda.inference.gibbs import GibbsSampler, longest_thinning
from bayes_lda.inference.priors import InverseWishartPrior, LKJPrior, ParameterPrior
from bayes_lda.inference.scaled_prior import scale_prior
from bayes_lda.rules import Rules

MAX_FEATURES = {"gibbs": 300, "nuts": 100, "exact": 50_000}
MAX_CLASSES = 500
MAX_MEANS = 100_000  # classes x features

_RESAMPLE_DRAWS = 256


@dataclass(frozen=True)
class Plan:
    """How to sample: a ``BayesianLDA``'s settings, with nothing left open."""

    prior: ParameterPrior
    sampler: str
    chains: int
    draws: int
    tune: int
    target_accept: float
    seed: int


@dataclass(frozen=True, eq=False)
class Posterior:
    """What a run leaves besides its rules.

    ``prior`` has the values chosen from the data filled in, and is None for the user's own model.
    """

    prior: ParameterPrior | None
    stats: dict[str, np.ndarray]
    diagnostics: Diagnostics


def choose_sampler(requested: str, prior: ParameterPrior) -> str:
    if isinstance(prior, InverseWishartPrior):
        if requested != "auto":
            raise ValueError("InverseWishartPrior is drawn from exactly: leave sampler='auto'.")
        return "exact"
    if prior.sd_dist is None:
        return "gibbs" if requested == "auto" else requested
    if requested == "gibbs":
        raise ValueError("sampler='gibbs' cannot follow your own sd_dist: use 'nuts' or 'auto'.")
    return "nuts"


def check_width(sampler: str, n_features: int) -> None:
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


def check_classes(moments: Moments) -> None:
    size, n_classes = moments.means.size, len(moments.classes)
    if size > MAX_MEANS or n_classes > MAX_CLASSES:
        raise ValueError(
            f"With {n_classes:,} classes, classes x features is {size:,}; a posterior's limits "
            f"are {MAX_CLASSES} and {MAX_MEANS:,}. Use PluginLDA(shrinkage='auto')."
        )


def sample(plan: Plan, training: Training, observed: Moments) -> tuple[Rules, Posterior]:
    """Sample the posterior, given the moments in standard units with their gaps."""
    storable = max(STORED_VALUES // training.moments.means.size, MIN_ESS) // plan.chains
    plan = replace(plan, draws=min(plan.draws, max(storable, 4)))
    run = {"gibbs": _gibbs, "nuts": _nuts, "exact": _exact}[plan.sampler]
    return run(plan, training, observed, np.random.default_rng(plan.seed))


def resample(plan: Plan, training: Training, observed: Moments, thin: int) -> Rules:
    """A short, undiagnosed run on data much like those of a run that was diagnosed at ``thin``."""
    plan = replace(plan, chains=4, draws=min(plan.draws * plan.chains // 4 + 1, _RESAMPLE_DRAWS))
    if isinstance(plan.prior, InverseWishartPrior):
        return sample(plan, training, observed)[0]
    rng, prior = np.random.default_rng(plan.seed), scale_prior(plan.prior, training)
    sampler = GibbsSampler(observed, training.moments, prior, plan.chains, plan.draws, rng)
    return Rules(training.scaling, _draw_proportions(plan, training, rng), *sampler.run(thin))


def _gibbs(
    plan: Plan, training: Training, observed: Moments, rng: np.random.Generator
) -> tuple[Rules, Posterior]:
    assert isinstance(plan.prior, LKJPrior)
    prior = scale_prior(plan.prior, training)
    sampler = GibbsSampler(observed, training.moments, prior, plan.chains, plan.draws, rng)
    proportions, total = _draw_proportions(plan, training, rng), plan.chains * plan.draws
    thin, longest = 1, longest_thinning(observed.n_features)
    while True:
        try:
            rules = Rules(training.scaling, proportions, *sampler.run(thin))
        except np.linalg.LinAlgError:
            raise ValueError(
                "The covariance became singular while sampling: some columns are, or are very "
                "nearly, combinations of others. Drop the redundant ones."
            ) from None
        diagnostics = _diagnose(rules, {}, "gibbs", plan.chains, thin)
        efficiency = diagnostics.min_ess / total
        # Thinning cures correlated draws, and nothing else: not too few draws, nor one chain.
        if diagnostics.ok or thin == longest or not efficiency < 0.4 or total <= MIN_ESS:
            return rules, Posterior(replace(plan.prior, eta=prior.eta), {}, diagnostics)
        thin = min(thin * int(np.clip(math.ceil(0.2 / efficiency), 2, 8)), longest)


def _nuts(
    plan: Plan, training: Training, observed: Moments, rng: np.random.Generator
) -> tuple[Rules, Posterior]:
    from bayes_lda.inference.model import model_data
    from bayes_lda.inference.nuts import sample_nuts
    from bayes_lda.inference.preconditioning import preconditioners

    assert isinstance(plan.prior, LKJPrior)
    prior = scale_prior(plan.prior, training)
    draws = sample_nuts(
        model_data(observed, prior, training.scaling.scale)
        | preconditioners(training.moments, prior),
        plan.prior.sd_dist,
        plan.seed,
        chains=plan.chains,
        draws=plan.draws,
        tune=plan.tune,
        target_accept=plan.target_accept,
    )
    proportions, used = _draw_proportions(plan, training, rng), replace(plan.prior, eta=prior.eta)
    return from_draws(training, proportions, *draws, "nuts", plan.chains, used)


def _exact(
    plan: Plan, training: Training, observed: Moments, rng: np.random.Generator
) -> tuple[Rules, Posterior]:
    assert isinstance(plan.prior, InverseWishartPrior)
    if len(observed.gaps):
        raise ValueError(
            "X has missing cells, and InverseWishartPrior has no exact draws for them. Use "
            "LKJPrior, or impute first, as with sklearn.impute.SimpleImputer."
        )
    law = conjugate_law(observed, plan.prior.strength, int(rng.integers(2**63)))
    means = draw_means(law, plan.chains * plan.draws, rng)
    coef = law.draw_coef(means, np.ones(observed.n_features, dtype=bool))
    rules = Rules(training.scaling, _draw_proportions(plan, training, rng), means, coef, law)
    prior = replace(plan.prior, strength=law.scale.ridge)
    return rules, Posterior(prior, {}, _diagnose(rules, {}, "exact", plan.chains))


def from_draws(
    training: Training,
    proportions: Floats,
    means: Floats,
    covariances: Floats,
    stats: dict[str, Any],
    sampler: str,
    chains: int,
    prior: LKJPrior | None,
) -> tuple[Rules, Posterior]:
    """Diagnosed rules from draws in standard units, laid chain after chain."""
    coef = np.linalg.solve(covariances, means.mT).mT
    rules = Rules(training.scaling, proportions, means, coef, CovarianceDraws.thinned(covariances))
    return rules, Posterior(prior, stats, _diagnose(rules, stats, sampler, chains))


def _draw_proportions(plan: Plan, training: Training, rng: np.random.Generator) -> Floats:
    return rng.dirichlet(training.moments.counts + 1, plan.chains * plan.draws)


def _diagnose(
    rules: Rules, stats: dict[str, Any], sampler: str, chains: int, thin: int = 1
) -> Diagnostics:
    coef, intercept = rules.in_user_units()
    variables = {"pi": rules.proportions, "intercept": intercept}
    # Exact draws are independent, so their thousands of other series have nothing to reveal.
    if isinstance(rules.covariance, CovarianceDraws):
        variables |= {"mu": rules.means, "sigma": rules.covariance.sds, "coef": coef}
    return diagnose(variables, stats, sampler, chains, thin)
