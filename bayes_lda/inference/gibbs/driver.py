"""A blocked Gibbs sampler for the PyMC model's posterior, in batched NumPy.

``docs/samplers.md`` derives each step.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.linear import score_vectors
from bayes_lda.draws.sampled import SampledDraws, storage_stride
from bayes_lda.inference.gibbs import covariance as covariance_steps
from bayes_lda.inference.gibbs.means import draw_contrasts
from bayes_lda.inference.gibbs.missing import Fillable, draw_residuals
from bayes_lda.inference.gibbs.spread import draw_spread, draw_stretch
from bayes_lda.model.scaling import Model
from bayes_lda.support.arrays import Floats, symmetric_inverse
from bayes_lda.support.progress import progress_bar

_WARMUP = 50


@dataclass(frozen=True, eq=False)
class State:
    """The parameters of independent walkers, stacked on the first axis."""

    contrasts: Floats
    spread: Floats
    covariance: Floats
    precision: Floats


@dataclass(frozen=True, eq=False)
class Statistics:
    """Complete data: ``contrasts`` estimate the state's, and ``scatter`` is about those."""

    n: float
    contrasts: Floats
    scatter: Floats


def sweep(rng: np.random.Generator, state: State, data: Statistics, model: Model) -> State:
    """Draw each parameter given the others and the data."""
    means_prior, prior = model.means, model.covariance
    sds, spread = means_prior.sds(state.spread), state.spread
    contrasts = draw_contrasts(rng, data.contrasts, state.precision, means_prior.location, sds)
    if means_prior.pooled.any():
        offsets, observed = contrasts[:, 1:], data.contrasts[..., 1:, :]
        rate = means_prior.spread_rate
        spread = draw_spread(rng, offsets / means_prior.scale[1:], rate)
        factor = draw_stretch(rng, offsets, spread, observed, state.precision, rate)
        spread *= factor
        offsets *= factor[:, None, None]

    misses = data.contrasts - contrasts
    scatter, covariance = data.scatter + misses.mT @ misses, state.covariance
    if extra := covariance_steps.latent_rows(data.n, prior):
        covariance = covariance_steps.reflect_sds(
            rng, covariance, state.precision, scatter, data.n, prior
        )
        scatter += covariance_steps.draw_latent_scatter(rng, covariance, extra)
    precision = covariance_steps.draw_precision(rng, covariance, scatter, data.n + extra, prior)
    return State(contrasts, spread, symmetric_inverse(precision), precision)


class GibbsSampler:
    """Walkers that sweep together, and keep their state from one run to the next.

    With few features a sweep costs the same for 4 walkers or 16, so several share each chain and
    their runs are laid end to end.
    """

    def __init__(
        self, training: Training, model: Model, chains: int, draws: int, rng: np.random.Generator
    ) -> None:
        table, start, basis = training.table, training.moments, model.means.basis
        self.model, self.units, self.rng, p = model, training.units, rng, table.n_features
        most = 8 if p <= 6 and draws >= 800 else 4
        lanes = math.gcd(draws, most) if p <= 16 and not table.has_gaps else 1
        self.walkers, self.length = chains * lanes, draws // lanes

        estimates = np.linalg.solve(basis, start.means)
        self.data = Statistics(start.n, estimates, start.root.T @ start.root)
        self.fillable = Fillable.of(table.incomplete) if table.has_gaps else None
        self.complete_rows = table.complete.as_rows()

        guess, _ = model.covariance.guess(start)
        covariance = guess * np.exp(rng.uniform(-1, 1, (self.walkers, 1, 1)))
        spread = np.exp(rng.uniform(-1, 1, self.walkers))
        contrasts = np.tile(estimates, (self.walkers, 1, 1))
        self.state = State(contrasts, spread, covariance, symmetric_inverse(covariance))

    def run(self, thin: int, pi: Floats) -> SampledDraws:
        """Warm up, then keep every ``thin``-th sweep."""
        total, (n_classes, p) = len(pi), self.state.contrasts.shape[1:]
        stride = storage_stride(total, p)
        means, variances = np.empty((total, n_classes, p)), np.empty((total, p))
        coef = np.empty((total, 1 if n_classes == 2 else n_classes, p))
        matrices = np.empty((math.ceil(total / stride), p, p))
        starts = np.arange(self.walkers) * self.length
        with progress_bar("Gibbs sampling", _WARMUP + self.length) as bar:
            for step in range(-_WARMUP, self.length):
                for _ in range(thin):
                    self.state = sweep(self.rng, self.state, self._filled(), self.model)
                bar.update()
                if step < 0:
                    continue
                slots, state = slice(step, None, self.length), self.state
                means[slots] = self.model.means.basis @ state.contrasts
                coef[slots] = score_vectors(means[slots]) @ state.precision
                variances[slots] = state.covariance.diagonal(axis1=1, axis2=2)
                stored = (starts + step) % stride == 0
                matrices[(starts[stored] + step) // stride] = state.covariance[stored]
        units, scale = self.units, self.units.scale
        matrices *= np.outer(scale, scale)
        sigma = np.sqrt(variances) * scale
        return SampledDraws(units, pi, units.restore(means), coef / scale, sigma, matrices, stride)

    def _filled(self) -> Statistics:
        """The statistics of the table, with its missing cells drawn afresh."""
        if self.fillable is None:
            return self.data
        state, basis, whole = self.state, self.model.means.basis, self.complete_rows
        means = basis @ state.contrasts
        drawn = draw_residuals(self.rng, self.fillable, means, state.precision)
        known = whole.values - whole.design @ means
        misses = basis.T @ (whole.design.T @ known + self.fillable.rows.design.T @ drawn)
        scatter = known.mT @ known + drawn.mT @ drawn - misses.mT @ misses
        return replace(self.data, contrasts=state.contrasts + misses, scatter=scatter)
