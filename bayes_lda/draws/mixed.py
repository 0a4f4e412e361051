"""A stack's draws: some from each member, in proportion to its weight (eq. 26)."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bayes_lda.data.power import Power
from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Draws, Variables
from bayes_lda.draws.conjugate import ConjugateDraws
from bayes_lda.draws.scorer import FunctionScorer, Scorer
from bayes_lda.draws.spanned import REFLECTIONS, SpannedRule
from bayes_lda.support.arrays import Floats, Indices, apportion, evenly_spaced
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.kinds import KINDS

_WIDE_FEATURES = 100  # from here on, drawing coefficients for each pattern of gaps is slow


@dataclass(frozen=True, eq=False)
class Member:
    """One model's draws, of the features as they are or after a ``power``."""

    name: str
    draws: Draws
    power: Power | None

    def read(self, X: Floats) -> Floats:
        return X if self.power is None else self.power(X)

    def sees(self, seen: Seen, units: Units) -> Seen:
        """What this member makes of rows that show ``seen`` in the stack's ``units``."""
        own = self.draws.units
        if seen.is_complete:
            return Seen.everything(len(own.kept))
        # A total says nothing exact of its parts' powers.
        if self.power or len(own.kept) < len(units.kept) or not len(seen.combinations):
            return Seen.of(seen.observed[np.searchsorted(units.kept, own.kept)])
        combinations = seen.combinations * (own.scale / units.scale)[~seen.observed]
        return Seen(seen.observed, np.linalg.qr(combinations.T)[0].T)

    def scores(self, seen: Seen, units: Units) -> Callable[[Floats], Floats]:
        draws, seen = self.draws, self.sees(seen, units)
        is_cheap = seen.is_complete or len(seen.observed) < _WIDE_FEATURES
        if is_cheap or not isinstance(draws, ConjugateDraws):
            scorer = draws.marginal(seen)
            return lambda X: scorer.scores(self.read(X))
        # The member keeps its number of draws, since that is its weight.
        pi = draws.pi[:: len(REFLECTIONS)]
        scorer = SpannedRule.of(draws.units, draws.law, pi).marginal(seen)
        kept = evenly_spaced(len(draws), scorer.n_draws)
        return lambda X: scorer.scores(self.read(X))[..., kept]

    def sliced(self, origin: Floats, columns: Indices) -> Callable[[Floats], Floats]:
        """Scores of rows that equal the row ``origin`` but in these few columns.

        A power works column by column, so it leaves such rows on a plane.
        """
        own = self.draws.units
        moving = np.flatnonzero(np.isin(own.kept, columns))
        if not len(moving):
            return self.scores(Seen.everything(len(own.kept)), own)
        start = own.standardise(self.read(origin[None]))[0]
        start[moving] = 0
        plane = Units(len(moving), np.arange(len(moving)), own.centre[moving], own.scale[moving])
        steps = np.equal.outer(moving, np.arange(len(start))) / plane.scale[:, None]
        scorer = self.draws.along(start - plane.centre @ steps, steps, plane)
        return lambda X: scorer.scores(self.read(X)[:, own.kept[moving]])

    def arrays(self) -> Variables:
        units, draws = self.draws.units, self.draws
        arrays = {name: (("draw", *dims), v) for name, (dims, v) in draws.variables().items()}
        arrays["name"] = (), np.array(self.name)
        arrays["kind"] = (), np.array(draws.kind)
        arrays["kept"] = ("feature",), units.kept
        arrays["centre_and_scale"] = ("unit", "feature"), np.array([units.centre, units.scale])
        if self.power:
            arrays["power"] = ("power_part", "column"), np.array(astuple(self.power))
        return arrays | draws.constants()

    @classmethod
    def restore(cls, n_columns: int, arrays: dict[str, np.ndarray]) -> Self:
        units = Units(n_columns, arrays["kept"], *arrays["centre_and_scale"])
        draws = KINDS[str(arrays["kind"])].restore(units, arrays)
        power = Power(*arrays["power"]) if "power" in arrays else None
        return cls(str(arrays["name"]), draws, power)


@dataclass(frozen=True, eq=False)
class MixedDraws(Draws):
    """The members' draws, end to end.

    Members have no parameters in common. So ``mu`` is one value, the sample's class means, and
    ``outline`` a covariance about them. These place the axes of plots, and make no prediction.
    """

    kind = "mixed"

    outline: FactoredCovariance
    members: list[Member]

    def __len__(self) -> int:
        return len(self.pi)

    @property
    def covariance(self) -> FactoredCovariance:
        return self.outline

    def marginal(self, seen: Seen) -> Scorer:
        parts = [member.scores(seen, self.units) for member in self.members]
        return FunctionScorer(partial(_joined, parts), len(self), self.n_classes)

    def along(self, origin: Floats, steps: Floats, units: Units) -> Scorer:
        columns = self.units.kept[steps.any(axis=0)]
        if len(columns) > len(steps):  # oblique axes, which a power bends
            return super().along(origin, steps, units)
        parts = [member.sliced(self.units.as_rows(origin), columns) for member in self.members]

        def scores(points: Floats) -> Floats:
            return _joined(parts, self.units.as_rows(origin + points @ steps))

        return FunctionScorer(scores, len(self), self.n_classes)

    def simulate(self, draw: int, codes: Indices, rng: np.random.Generator) -> Floats:
        starts = np.cumsum([0, *(len(member.draws) for member in self.members)])
        i = int(np.searchsorted(starts, draw, side="right")) - 1
        member, own = self.members[i], self.members[i].draws.units
        values = own.as_rows(member.draws.simulate(draw - starts[i], codes, rng))
        rows = self.units.standardise(member.power.inverse(values) if member.power else values)
        return np.where(np.isin(self.units.kept, own.kept), rows, self.mean_means[codes])

    def thinned(self, count: int) -> Self:
        sizes = np.array([len(member.draws) for member in self.members])
        counts = apportion(min(count, len(self)), sizes)
        members = [
            replace(member, draws=member.draws.thinned(own))
            for member, own in zip(self.members, counts, strict=True)
            if own
        ]
        return replace(self, pi=np.concatenate([m.draws.pi for m in members]), members=members)

    def with_proportions(self, proportions: Floats) -> Self:
        members = [replace(m, draws=m.draws.with_proportions(proportions)) for m in self.members]
        return replace(super().with_proportions(proportions), members=members)

    def variables(self) -> Variables:
        return {"pi": (("class",), self.pi)}

    def constants(self) -> Variables:
        constants: Variables = {
            "class_means": (("class", "feature"), self.mu[0]),
            "outline_root": (("root_row", "feature"), self.outline.root),
            "outline_ridge": ((), np.array(self.outline.ridge)),
            "n_members": ((), np.array(len(self.members))),
        }
        for i, member in enumerate(self.members):
            for name, (dims, values) in member.arrays().items():
                constants[f"member{i}_{name}"] = tuple(f"member{i}_{dim}" for dim in dims), values
        return constants

    @classmethod
    def restore(cls, units: Units, arrays: dict[str, np.ndarray]) -> Self:
        members = []
        for prefix in (f"member{i}_" for i in range(int(arrays["n_members"]))):
            own = {
                key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)
            }
            members.append(Member.restore(units.n_columns, own))
        outline = FactoredCovariance(arrays["outline_root"], float(arrays["outline_ridge"]))
        return cls(units, arrays["pi"], arrays["class_means"][None], outline, members)


def _joined(parts: list[Callable[[Floats], Floats]], X: Floats) -> Floats:
    return np.concatenate([part(X) for part in parts], axis=2)
