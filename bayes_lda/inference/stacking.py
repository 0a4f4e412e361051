"""Weight several models by held-out p(y | x), and mix their draws (eq. 26)."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bayes_lda.data.power import Power
from bayes_lda.data.reduction import Needs
from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training
from bayes_lda.draws.mixed import Member, MixedDraws
from bayes_lda.inference.conjugate import conjugate_draws
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.held_out import HeldOut, Predictor, cross_validate
from bayes_lda.inference.members import Entry, MemberTables
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import SMALL_CLASS
from bayes_lda.support.arrays import Floats, Indices, apportion
from bayes_lda.support.kinds import Named
from bayes_lda.support.printing import listing
from bayes_lda.support.progress import progress_bar

_PRIOR_ROWS = 2  # shared between the members, so that a few rows do not pick one outright
_LEAST_WEIGHT = 0.02
_EM_STEPS = 300
_MOST_POWERS = 2000  # each takes scikit-learn some milliseconds
_FEWER_DRAWS = 400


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
        tables = MemberTables(training, training.rows)
        entries = self._entries(tables)

        def sketch(rows: RowSample, fold: int) -> list[Predictor | None]:
            of_fold = MemberTables(training, rows)
            return [of_fold.sketch(entry, fold) for entry in entries]

        held_out = cross_validate(training, sketch, len(entries), self.seed)
        weights, estimates = self._weigh_and_fit(tables, entries, held_out)
        of_members = (_diagnostics(own, entries[i].name) for i, own in estimates.items())
        diagnostics = min(of_members, key=_soundness)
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

    def _weigh_and_fit(
        self, tables: MemberTables, entries: list[Entry], held_out: HeldOut
    ) -> tuple[Floats, dict[int, Estimate]]:
        """Fit the members that have weight, weighing the rest anew whenever one gives way."""
        standing = np.ones(len(entries), dtype=bool)
        weights = stacking_weights(held_out)
        estimates: dict[int, Estimate] = {}
        with progress_bar("Fitting the members", len(entries)) as bar:
            while True:
                wanted = np.flatnonzero(weights).tolist()
                waiting = [i for i in wanted if i not in estimates]
                if not waiting:
                    return weights, {i: estimates[i] for i in wanted}
                i = waiting[0]
                method, own = entries[i].method, tables.training(entries[i])
                may_give_way = self.optional and not method.is_linear
                estimate = method.attempt(own) if may_give_way else method.estimate(own)
                if estimate is None:
                    standing[i] = False
                    weights[i] = 0
                    weights[standing] = stacking_weights(held_out.among(standing))
                else:
                    estimates[i] = replace(estimate, widening=method.widening(own, estimate))
                bar.update()

    def _entries(self, tables: MemberTables) -> list[Entry]:
        """The members that will be tried on this table."""
        training = tables.stack

        @cache
        def power(features: str) -> Power | None:
            if features == "raw":
                return None
            fitted = Power.of(training.rows.values, training.units.kept, features != "power")
            _refuse_flattening(fitted, training)
            return fitted

        entries = []
        for candidate in self.candidates:
            method = candidate.method
            if self.optional and candidate.features != "raw" and len(training.names) > _MOST_POWERS:
                continue
            if self.optional and not method.is_linear:
                cost = method.cost(training)
                if not cost.suits_a_stack:
                    continue
                if not cost.is_quick:
                    method = replace(method, draws=min(method.draws, _FEWER_DRAWS))
            entry = Entry(candidate.name, method, power(candidate.features))
            if method.pooling == "auto":
                entry = replace(entry, method=method.settled(tables.training(entry)))
            entries.append(entry)
        return entries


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


def _refuse_flattening(power: Power, training: Training) -> None:
    values = power(training.rows.values)[:, training.units.kept]
    flat = np.nanstd(values, axis=0) < 1e-10 * np.nanmax(np.abs(values), axis=0)
    flat &= power.exponents[training.units.kept] != 1
    if flat.any():
        raise ValueError(
            f"A power leaves column {listing(np.array(training.names)[flat])} constant, since its "
            "values lie far from zero. Put StandardScaler() before PowerTransformer()."
        )


def _shares_of_draws(weights: Floats, available: Indices, chains: int) -> Indices:
    """As many draws as the members can give in these proportions, filling whole chains."""
    total = int(min((available / weights).min(), available.max()) + 1e-6) // chains * chains
    return apportion(total, weights)


def _diagnostics(estimate: Estimate, name: str) -> Diagnostics:
    assert estimate.diagnostics is not None
    return replace(estimate.diagnostics, slowest=f"{estimate.diagnostics.slowest} in {name!r}")


def _soundness(diagnostics: Diagnostics) -> tuple[bool, bool, float]:
    return diagnostics.ok, diagnostics.sampler == "exact", diagnostics.min_ess
