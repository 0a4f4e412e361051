"""The members of a stack, and the tables that each is fitted to."""

import warnings
from dataclasses import dataclass

from bayes_lda.data.power import Power
from bayes_lda.data.reduction import Needs
from bayes_lda.data.sample import RowSample
from bayes_lda.data.training import Training, prepare
from bayes_lda.data.validation import DataWarning
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.inference.held_out import Predictor, predictor
from bayes_lda.inference.method import Estimate
from bayes_lda.inference.sampling import Sampling
from bayes_lda.model.priors import SMALL_CLASS
from bayes_lda.support.arrays import Floats

_NEEDS = Needs(sample=True, all_rows=True, by_class=True)


@dataclass(frozen=True, eq=False)
class Entry:
    """A member with its power and pooling settled."""

    name: str
    method: Sampling
    power: Power | None


class MemberTables:
    """Some of a stack's training rows, prepared once for each power and each kind of tails."""

    def __init__(self, stack: Training, rows: RowSample) -> None:
        self.stack, self.rows = stack, rows
        self._plain: dict[Power | None, Training] = {}
        self._adapted: dict[tuple[Power | None, str], Training] = {}

    def read(self, entry: Entry, X: Floats) -> Floats:
        """Rows as the member is fitted to them. A column that the stack ignores is zero."""
        values = X if entry.power is None else entry.power(X)
        return self.stack.units.pad(values[:, self.stack.units.kept])

    def training(self, entry: Entry) -> Training:
        rows, power, key = self.rows, entry.power, (entry.power, entry.method.tails)
        if power not in self._plain:
            values = self.read(entry, rows.values)
            table = self.stack.table_of(values, rows.codes, rows.totals, _NEEDS)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)  # the stack itself gave these
                self._plain[power] = prepare(table, SMALL_CLASS)
        if key not in self._adapted:
            self._adapted[key] = entry.method.adapted(self._plain[power])
        return self._adapted[key]

    def sketch(self, entry: Entry, fold: int) -> Predictor | None:
        own = self.training(entry)
        draws = entry.method.sketch(own, fold)
        return None if draws is None else lambda X: predictor(own, draws)(self.read(entry, X))


def fitted_entries(estimate: Estimate) -> list[tuple[Entry, float]]:
    """The members that have a share of a stack's draws, each with that share."""
    draws, chosen = estimate.draws, estimate.chosen
    assert isinstance(draws, MixedDraws)
    methods = dict(zip(chosen["names"], chosen["methods"], strict=True))
    return [
        (Entry(member.name, methods[member.name], member.power), len(member.draws) / len(draws))
        for member in draws.members
    ]
