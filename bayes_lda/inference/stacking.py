"""Weight several models by held-out p(y | x), and mix their draws (eq. 26)."""

import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bayes_lda.data.power import Power
from bayes_lda.data.reduction import Needs
from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training
from bayes_lda.data.validation import DataWarning
from bayes_lda.draws.mixed import Member, MixedDraws
from bayes_lda.inference.conjugate import conjugate_draws
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.held_out import HeldOut, Predictor, cross_validate, predictor
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import SMALL_CLASS
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.kinds import Named
from bayes_lda.support.progress import progress_bar

_PRIOR_ROWS = 2  # shared between the members, so that a few rows do not pick one outright
_LEAST_WEIGHT = 0.02
_EM_STEPS = 500
_MOST_POWERS = 2000  # each takes scikit-learn some milliseconds
_FEWER_DRAWS = 400

_NEEDS = Needs(sample=True, all_rows=True, by_class=True)


@dataclass(frozen=True)
class Candidate(Named):
    """A member's settings. ``features`` is "raw", "power", or "standardised power"."""

    kind = "stack member"

    name: str
    method: Sampling
    features: str


@dataclass(frozen=True)
class Stacking(Method):
    """A ``BayesianStack``'s settings. ``optional`` members give way where they are slow."""

    kind = "stack"
    small_class = SMALL_CLASS

    candidates: tuple[Candidate, ...]
    optional: bool
    seed: int

    @property
    def needs(self) -> Needs:
        return Needs(sample=True, all_rows=True, check_size=self.check_size)

    def check_size(self, n_classes: int, n_features: int) -> None:
        for candidate in self.candidates[:1] if self.optional else self.candidates:
            candidate.method.check_size(n_classes, n_features)

    def estimate(self, training: Training) -> Estimate:
        entries = self._entries(training)
        held_out = cross_validate(
            training, lambda *fold: _sketches(training, entries, *fold), len(entries), self.seed
        )
        weights = stacking_weights(held_out)
        estimates = {}
        with progress_bar("Fitting the members", int(np.count_nonzero(weights))) as bar:
            for i in np.flatnonzero(weights).tolist():
                estimates[i] = entries[i].fit(training, training.rows)[1]
                bar.update()
        diagnostics = min((_diagnostics(own) for own in estimates.values()), key=_soundness)
        available = [len(own.draws.with_density or own.draws) for own in estimates.values()]
        counts = _shares_of_draws(weights[weights > 0], np.array(available), diagnostics.chains)
        members = [
            Member(entries[i].name, own.draws.thinned(count), entries[i].power)
            for (i, own), count in zip(estimates.items(), counts, strict=True)
            if count
        ]
        outline = conjugate_draws(training, None, 1, np.random.default_rng(0)).covariance
        mu = training.units.restore(training.moments.means)[None].copy()
        pi = np.concatenate([member.draws.pi for member in members])
        draws = MixedDraws(training.units, pi, mu, outline, members)
        chosen = {
            "names": [entry.name for entry in entries],
            "methods": [entry.method for entry in entries],
            "weights": weights,
            "log_loss": held_out.log_loss,
            "widenings": np.array(
                [estimates[i].widening if i in estimates else np.nan for i in range(len(entries))]
            ),
        }
        return Estimate(draws, chosen, diagnostics)

    def widening(self, training: Training, estimate: Estimate) -> float:
        weights = estimate.chosen["weights"]
        return float(max(np.nansum(weights * estimate.chosen["widenings"]), 1))

    def _entries(self, training: Training) -> list["Entry"]:
        """The members that will be tried on this table."""

        @cache
        def power(features: str) -> Power | None:
            if features == "raw":
                return None
            return Power.of(training.rows.values, training.units.kept, features != "power")

        entries = []
        for candidate in self.candidates:
            method = candidate.method
            if self.optional and candidate.features != "raw" and len(training.names) > _MOST_POWERS:
                continue
            if self.optional and not method.is_linear:
                cost = method.cost(training)
                if not cost.is_affordable:
                    continue
                if not cost.is_quick:
                    method = replace(method, draws=min(method.draws, _FEWER_DRAWS))
            entry = Entry(candidate.name, method, power(candidate.features))
            if method.pooling == "auto":
                entry = replace(
                    entry, method=method.settled(entry.prepare(training, training.rows))
                )
            entries.append(entry)
        return entries


@dataclass(frozen=True, eq=False)
class Entry:
    """A member with its power and pooling settled. Methods take the stack's own ``training``."""

    name: str
    method: Sampling
    power: Power | None

    def read(self, training: Training, X: Floats) -> Floats:
        """Rows as the member is fitted to them. A column that the stack ignores is zero."""
        values = X if self.power is None else self.power(X)
        return training.units.pad(values[:, training.units.kept])

    def prepare(self, training: Training, rows: RowSample) -> Training:
        table = training.table_of(self.read(training, rows.values), rows.codes, rows.totals, _NEEDS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # the stack itself gave these
            return self.method.prepare(table)

    def fit(self, training: Training, rows: RowSample) -> tuple[Training, Estimate]:
        own = self.prepare(training, rows)
        estimate = self.method.estimate(own)
        return own, replace(estimate, widening=self.method.widening(own, estimate))


def fitted_entries(estimate: Estimate) -> list[tuple[Entry, float]]:
    """The members that have a share of a stack's draws, each with that share."""
    draws, chosen = estimate.draws, estimate.chosen
    assert isinstance(draws, MixedDraws)
    methods = dict(zip(chosen["names"], chosen["methods"], strict=True))
    return [
        (Entry(member.name, methods[member.name], member.power), len(member.draws) / len(draws))
        for member in draws.members
    ]


def stacking_weights(held_out: HeldOut) -> Floats:
    """The mixture of the members that best predicts the held-out labels, by EM."""
    n_members = len(held_out.log_proba)
    relative = np.exp(held_out.log_proba - held_out.log_proba.max(axis=0))
    weights = np.full(n_members, 1 / n_members)
    for _ in range(_EM_STEPS):
        explained = weights * (relative @ (held_out.counts / (weights @ relative)))
        weights = (explained + _PRIOR_ROWS / n_members) / (explained.sum() + _PRIOR_ROWS)
    weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def _sketches(
    training: Training, entries: list[Entry], rows: RowSample, fold: int
) -> list[Predictor | None]:
    prepared: dict[tuple[Power | None, str], Training] = {}

    def sketch(entry: Entry) -> Predictor | None:
        key = entry.power, entry.method.tails
        if key not in prepared:
            prepared[key] = entry.prepare(training, rows)
        draws = entry.method.sketch(prepared[key], fold)
        if draws is None:
            return None
        return lambda X: predictor(prepared[key], draws)(entry.read(training, X))

    return [sketch(entry) for entry in entries]


def _shares_of_draws(weights: Floats, available: Indices, chains: int) -> Indices:
    """As many draws as the members can give in these proportions, filling whole chains."""
    total = int(min((available / weights).min(), available.max()) + 1e-6) // chains * chains
    ends = np.floor(np.cumsum(weights) * total + 0.5).astype(int)
    return np.diff(ends, prepend=0)


def _diagnostics(estimate: Estimate) -> Diagnostics:
    assert estimate.diagnostics is not None
    return estimate.diagnostics


def _soundness(diagnostics: Diagnostics) -> tuple[bool, bool, float]:
    return diagnostics.ok, diagnostics.sampler == "exact", diagnostics.min_ess
