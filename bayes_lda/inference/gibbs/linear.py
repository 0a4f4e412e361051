"""The Gibbs sampler for normal classes with one covariance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.linear import n_scores, score_vectors
from bayes_lda.draws.sampled import SampledDraws, storage_stride
from bayes_lda.inference.gibbs import covariance as covariance_steps
from bayes_lda.inference.gibbs.means import draw_contrasts
from bayes_lda.inference.gibbs.missing import Fillable, draw_residuals
from bayes_lda.inference.gibbs.spread import draw_spread, draw_stretch
from bayes_lda.inference.gibbs.walkers import Walkers
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats, symmetric_inverse


@dataclass(frozen=True, eq=False)
class State:
    """The parameters of independent walkers, stacked on the first axis.

    All are on the covariance prior's axes.
    """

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
    sds = means_prior.sds(state.spread)
    location = means_prior.location
    spread = state.spread
    if not means_prior.on_axes:
        observed = data.contrasts @ prior.axes.T
        precision = prior.inverse_axes.T @ state.precision @ prior.inverse_axes
        contrasts = draw_contrasts(rng, observed, precision, location, sds) @ prior.inverse_axes.T
    else:
        contrasts = draw_contrasts(rng, data.contrasts, state.precision, location, sds)
        offsets = contrasts[:, 1:]
        observed = data.contrasts[..., 1:, :]
        rate = means_prior.spread_rate
        spread = draw_spread(rng, offsets / means_prior.scale[1:], rate)
        factor = draw_stretch(rng, offsets, spread, observed, offsets @ state.precision, rate)
        spread *= factor
        offsets *= factor[:, None, None]

    misses = data.contrasts - contrasts
    scatter = data.scatter + misses.mT @ misses
    precision = covariance_steps.draw_shared_precision(
        rng, state.covariance, state.precision, scatter, data.n, prior
    )
    return State(contrasts, spread, symmetric_inverse(precision), precision)


class LinearSampler(Walkers):
    """A sweep's cost does not grow with the complete rows, which enter as moments."""

    def __init__(
        self, training: Training, model: Model, chains: int, draws: int, rng: np.random.Generator
    ) -> None:
        table, basis = training.table, model.means.basis
        start = model.covariance.rotate(training.moments)
        p = table.n_features
        # The step for scarce rows loops over the features, and more walkers share that cost.
        scarce = model.covariance.latent_rows(start.n) > 0
        size = (p / 2 if scarce else p) * (len(basis) + 18) / 20 + len(table.incomplete) / 10
        super().__init__(training, model, chains, draws, rng, size)

        estimates = np.linalg.solve(basis, start.means)
        self.data = Statistics(start.n, estimates, start.root.T @ start.root)
        self.fillable = Fillable.of(table.incomplete) if table.has_gaps else None
        self.complete_rows = model.covariance.rotate(table.complete).as_rows()

        guess, _ = model.covariance.guess(start)
        covariance = guess * np.exp(rng.uniform(-1, 1, (self.walkers, 1, 1)))
        spread = np.exp(rng.uniform(-1, 1, self.walkers))
        contrasts = np.tile(estimates, (self.walkers, 1, 1))
        self.state = State(contrasts, spread, covariance, symmetric_inverse(covariance))

    def advance(self) -> None:
        self.state = sweep(self.rng, self.state, self._filled(), self.model)

    def run(self, thin: int, pi: Floats) -> SampledDraws:
        total = len(pi)
        (n_classes, p) = self.state.contrasts.shape[1:]
        stride = storage_stride(total, p)
        means = np.empty((total, n_classes, p))
        variances = np.empty((total, p))
        coef = np.empty((total, n_scores(n_classes), p))
        matrices = np.empty((math.ceil(total / stride), p, p))
        axes = self.units.scale[:, None] * self.model.covariance.axes
        starts = np.arange(self.walkers) * self.length
        for slots in self.kept_sweeps(thin):
            state = self.state
            means[slots] = self.model.means.basis @ state.contrasts
            coef[slots] = score_vectors(means[slots]) @ state.precision
            half_turned = axes @ state.covariance
            variances[slots] = np.vecdot(half_turned, axes)
            positions = starts + slots.start
            stored = positions % stride == 0
            matrices[positions[stored] // stride] = half_turned[stored] @ axes.T
        mu = self.units.centre + means @ axes.T
        coef = coef @ (self.model.covariance.inverse_axes / self.units.scale)
        return SampledDraws(self.units, pi, mu, coef, np.sqrt(variances), matrices, stride)

    def _filled(self) -> Statistics:
        """The statistics of the table, with its missing cells drawn afresh."""
        if self.fillable is None:
            return self.data
        state, basis, whole = self.state, self.model.means.basis, self.complete_rows
        prior, means = self.model.covariance, basis @ state.contrasts
        # Cells are missing from the features, so they are drawn there and then turned back.
        root = np.linalg.cholesky(state.precision).mT @ prior.inverse_axes
        drawn = draw_residuals(self.rng, self.fillable, means @ prior.axes.T, root)
        drawn = drawn @ prior.inverse_axes.T
        known = whole.values - whole.design @ means
        misses = basis.T @ (whole.design.T @ known + self.fillable.rows.design.T @ drawn)
        scatter = known.mT @ known + drawn.mT @ drawn - misses.mT @ misses
        return replace(self.data, contrasts=state.contrasts + misses, scatter=scatter)
