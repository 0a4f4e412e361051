"""The Gibbs sampler for class covariances, Student tails, or both."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.inference.gibbs import classes as class_steps
from bayes_lda.inference.gibbs.covariance import draw_shared_precision
from bayes_lda.inference.gibbs.latent import ClassRows, ClassStatistics
from bayes_lda.inference.gibbs.means import draw_class_means
from bayes_lda.inference.gibbs.spread import draw_spread, draw_stretch
from bayes_lda.inference.gibbs.tails import TailSteps
from bayes_lda.inference.gibbs.walkers import Walkers
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats, symmetric_inverse


@dataclass(frozen=True, eq=False)
class State:
    """The parameters of independent walkers, on the covariance prior's axes.

    Attributes
    ----------
    means : (walkers, classes, features)
    spread, degrees : (walkers,)
    covariance : (walkers, features, features)
        The shared one.
    roots : (walkers, classes or 1, features, features)
        A class's precision is ``root @ root.T``.
    """

    means: Floats
    spread: Floats
    degrees: Floats
    covariance: Floats
    roots: Floats

    def root(self, k: int) -> Floats:
        return self.roots[:, k % self.roots.shape[1]]


def move_means(
    rng: np.random.Generator, state: State, data: ClassStatistics, model: Model
) -> State:
    prior = model.means
    roots = np.sqrt(data.weights)[..., None, None] * state.roots
    if not prior.on_axes:
        axes, inverse = model.covariance.axes, model.covariance.inverse_axes
        on_features = state.means @ axes.T, data.means @ axes.T, inverse.T @ roots
        means = draw_class_means(rng, *on_features, state.spread, prior)
        return replace(state, means=means @ inverse.T)
    means = draw_class_means(rng, state.means, data.means, roots, state.spread, prior)
    contrasts = prior.inverse_basis[1:] @ means
    spread = draw_spread(rng, contrasts / prior.scale[1:], prior.spread_rate)
    offsets = prior.basis[:, 1:] @ contrasts
    centre = means - offsets
    weighted = np.matvec(roots, np.vecmat(offsets, roots))
    factor = draw_stretch(rng, offsets, spread, data.means - centre, weighted, prior.spread_rate)
    return replace(state, means=centre + factor[:, None, None] * offsets, spread=spread * factor)


def move_covariances(
    rng: np.random.Generator, state: State, scatters: Floats, counts: Floats, model: Model
) -> State:
    prior, covariance = model.covariance, state.covariance
    if model.class_dof is None:
        precision = state.root(0) @ state.root(0).mT
        scatter = scatters.sum(axis=1)
        precision = draw_shared_precision(rng, covariance, precision, scatter, counts.sum(), prior)
        roots = np.linalg.cholesky(precision)[:, None]
        return replace(state, covariance=symmetric_inverse(precision), roots=roots)
    # Each of the shared covariance's two steps suits classes on one side of the prior's weight.
    if (counts < 2 * model.class_dof).any():
        precision = symmetric_inverse(covariance)
        scatter = class_steps.draw_stand_in_scatter(
            rng, precision, scatters, counts, model.class_dof
        )
        precision = draw_shared_precision(rng, covariance, precision, scatter, counts.sum(), prior)
        covariance = symmetric_inverse(precision)
    roots = class_steps.draw_class_roots(rng, covariance, scatters, counts, model.class_dof)
    if (counts > model.class_dof / 2).any():
        covariance = class_steps.draw_centre(rng, covariance, roots, model.class_dof, prior)
    return replace(state, covariance=covariance, roots=roots)


class CurvedSampler(Walkers):
    """A sweep draws what is latent, takes each class's weighted moments, then moves the rest."""

    def __init__(
        self, training: Training, model: Model, chains: int, draws: int, rng: np.random.Generator
    ) -> None:
        start = model.covariance.rotate(training.moments)
        n_classes, p = start.means.shape
        self.counts = start.counts
        self.rows = [ClassRows(own, model.covariance) for own in training.class_rows(model.student)]
        self.is_latent = model.student or training.table.has_gaps
        latent_rows = sum(len(own.design) for own in self.rows) if self.is_latent else 0
        size = (
            p * (n_classes + 18) / 30 + latent_rows * p / 1000 + len(training.table.incomplete) / 10
        )
        super().__init__(training, model, chains, draws, rng, size)

        self.sweeps = count()
        self.ties = model.tie_roots @ model.tie_roots.mT
        self.tails = TailSteps(
            np.concatenate([own.counts for own in self.rows]),
            np.concatenate([own.sizes for own in self.rows]),
        )
        guess, _ = model.covariance.guess(start)
        scales, spread, degrees = np.exp(rng.uniform(-1, 1, (3, self.walkers)))
        covariance = guess * scales[:, None, None]
        roots = np.linalg.cholesky(symmetric_inverse(covariance))[:, None]
        means = np.tile(start.means, (self.walkers, 1, 1))
        self.state = State(means, spread, 10 * degrees, covariance, roots)
        self.data = self._draw_latent()

    def advance(self) -> None:
        state = move_means(self.rng, self.state, self.data, self.model)
        scatters = self.data.scatters_about(state.means) + self.ties
        self.state = move_covariances(self.rng, state, scatters, self.counts, self.model)
        if self.is_latent:
            self.data = self._draw_latent()

    def run(self, thin: int, pi: Floats) -> CurvedDraws:
        _, n_classes, p = self.state.means.shape
        separate = self.model.class_dof is not None
        means = np.empty((len(pi), n_classes, p))
        degrees = np.empty(len(pi))
        shared = np.empty((len(pi), p, p))
        own = np.empty((len(pi), n_classes if separate else 0, p, p))
        axes = self.units.scale[:, None] * self.model.covariance.axes
        for slots in self.kept_sweeps(thin):
            state = self.state
            means[slots] = state.means
            degrees[slots] = state.degrees
            shared[slots] = axes @ state.covariance @ axes.T
            if separate:
                factors = np.linalg.inv(state.roots) @ axes.T
                own[slots] = factors.mT @ factors
        return CurvedDraws(
            self.units,
            pi,
            self.units.centre + means @ axes.T,
            Sigma=own if separate else shared[:, None],
            Sigma_shared=shared if separate else None,
            degrees=degrees if self.model.student else None,
        )

    def _draw_latent(self) -> ClassStatistics:
        """Draw any weights and missing cells. The steps for the weights also move the state."""
        state = self.state
        expected = [
            own.expected(state.means[:, k], state.root(k)) for k, own in enumerate(self.rows)
        ]
        weights = self._draw_weights(expected) if self.model.student else [None] * len(expected)
        state = self.state
        drawn = [
            own.drawn(self.rng, expected[k], weights[k], state.means[:, k], state.root(k))
            for k, own in enumerate(self.rows)
        ]
        return ClassStatistics.of(self.counts, state.means, drawn)

    def _draw_weights(self, expected: list[Floats]) -> list[Floats]:
        rng, state = self.rng, self.state
        by_class = [own.squares(expected[k], state.root(k)) for k, own in enumerate(self.rows)]
        squares = np.hstack(by_class)
        degrees = self.tails.draw_degrees(rng, state.degrees, squares, next(self.sweeps))
        weights = self.tails.draw_weights(rng, degrees, squares)
        tie_penalty = (self.ties @ state.roots * state.roots).sum(axis=(1, 2, 3)) / 2
        factor = self.tails.draw_rescaling(
            rng, degrees, weights, state.covariance, tie_penalty, self.model.covariance
        )
        self.state = replace(
            state,
            degrees=degrees,
            covariance=state.covariance * factor[:, None, None],
            roots=state.roots / np.sqrt(factor)[:, None, None, None],
        )
        ends = np.cumsum([own.shape[1] for own in by_class])
        return np.split(weights * factor[:, None], ends[:-1], axis=1)
