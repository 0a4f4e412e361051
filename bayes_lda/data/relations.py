"""How the ignored columns follow from the fitted ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, Indices, surely_finite


@dataclass(frozen=True, eq=False)
class Relations:
    """Equations ``weights @ x = totals`` that every training row obeys, in the user's units.

    A redundant column is left out of the fit, but where it is present and columns that determine
    it are missing, it stands in for them.

    Attributes
    ----------
    weights : (relations, columns)
    totals : (relations,)
    determined : (relations,)
        The column that each one makes redundant.
    constant : (constant columns,)
    stand_ins : (columns,)
        The mean of each other ignored column, constant or not; zero elsewhere.
    """

    weights: Floats
    totals: Floats
    determined: Indices
    constant: Indices
    stand_ins: Floats

    @classmethod
    def among(cls, table: Table, groups: Sequence[Indices], constant: Indices) -> "Relations":
        """Solve for the last column of each group from the others."""
        weights = np.zeros((len(groups), table.n_features))
        totals = np.empty(len(groups))
        for i, columns in enumerate(groups):
            seen = table.select(columns).complete
            root = seen.total_root
            parents = root[:, :-1]
            child = root[:, -1]
            sizes = np.linalg.norm(parents, axis=0)
            slopes = np.linalg.lstsq(parents / sizes, child)[0] / sizes
            weights[i, columns] = np.append(slopes, -1)
            totals[i] = weights[i, columns] @ seen.grand_mean
        determined = np.array([group[-1] for group in groups], dtype=np.intp)
        return cls(weights, totals, determined, constant, np.zeros(table.n_features))

    def ignoring(self, ignored: Indices, means: Floats) -> "Relations":
        """Set the stand-ins, and give up each relation that leans on one of them."""
        unrelated = np.setdiff1d(ignored, self.determined)
        leaning = self.weights[:, unrelated].any(axis=1)
        if leaning.any():
            weights, totals, determined = (
                part[~leaning] for part in (self.weights, self.totals, self.determined)
            )
            fewer = replace(self, weights=weights, totals=totals, determined=determined)
            return fewer.ignoring(ignored, means)
        stand_ins = np.zeros(len(means))
        stand_ins[unrelated] = means[unrelated]
        return replace(self, stand_ins=stand_ins)

    def slopes(self) -> Floats:
        """(relations, columns): how each determined column moves with each fitted one."""
        return -np.linalg.solve(self.weights[:, self.determined], self.weights)

    def extend(self, steps: Floats) -> Floats:
        """Set the determined columns of ``steps``, which are zero, from the other columns."""
        steps[..., self.determined] = steps @ self.slopes().T
        return steps

    def complete(self, points: Floats) -> Floats:
        """Set the ignored columns of ``points``, which are zero."""
        points = self.extend(points)
        points[..., self.determined] += np.linalg.solve(
            self.weights[:, self.determined], self.totals
        )
        return points + self.stand_ins

    def recover(self, X: Floats, multiples: Floats | None = None) -> Floats:
        """Fill the cells that the relations settle. Scaled rows have ``multiples`` of totals."""
        if not len(self.totals) or surely_finite(X) or np.isinf(X).any():
            return X
        X, multiples = X.astype(float), np.ones(len(X)) if multiples is None else multiples
        filling = True
        while filling:  # one filled cell can settle another
            filling = False
            for weights, total in zip(self.weights, self.totals, strict=True):
                columns = np.flatnonzero(weights)
                missing = np.isnan(X[:, columns])
                rows = np.flatnonzero(missing.sum(axis=1) == 1)
                lacking = columns[missing[rows].argmax(axis=1)]
                known = np.nan_to_num(X[np.ix_(rows, columns)]) @ weights[columns]
                X[rows, lacking] = (multiples[rows] * total - known) / weights[lacking]
                filling |= len(rows) > 0
        return X

    def recover_table(self, table: Table) -> Table:
        rows = table.incomplete
        values = self.recover(rows.values, rows.design.sum(axis=1))
        parts = tuple(map(self.recover_table, table.parts))
        return replace(table, incomplete=replace(rows, values=values), parts=parts)
