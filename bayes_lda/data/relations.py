"""Exact linear relations between columns, which recover a missing cell from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_lda.data.table import Table
from bayes_lda.support.arrays import Floats, Indices, surely_finite


@dataclass(frozen=True, eq=False)
class Relations:
    """Equations ``weights @ x = totals`` that every training row obeys, in the user's units.

    A redundant column is left out of the fit, but where it is present and one of the columns that
    determine it is missing, it gives that cell exactly.

    Attributes
    ----------
    weights : (relations, columns)
    totals : (relations,)
    determined : (relations,)
        The column that each one makes redundant.
    constants : (columns,)
        The value of each constant column, and zero for the others.
    """

    weights: Floats
    totals: Floats
    determined: Indices
    constants: Floats

    @classmethod
    def among(cls, table: Table, groups: Sequence[Indices], constants: Floats) -> "Relations":
        """Solve for the last column of each group from the others."""
        weights, totals = np.zeros((len(groups), table.n_features)), np.empty(len(groups))
        for i, columns in enumerate(groups):
            seen = table.select(columns).complete
            parents, child = seen.total_root[:, :-1], seen.total_root[:, -1]
            sizes = np.linalg.norm(parents, axis=0)
            slopes = np.linalg.lstsq(parents / sizes, child)[0] / sizes
            weights[i, columns] = np.append(slopes, -1)
            totals[i] = weights[i, columns] @ seen.grand_mean
        return cls(weights, totals, np.array([group[-1] for group in groups], int), constants)

    def extend(self, steps: Floats, totals: Floats | float = 0.0) -> Floats:
        """Set the determined columns of ``steps``, which are zero, from the other columns."""
        shortfall = totals - steps @ self.weights.T
        steps[..., self.determined] = shortfall @ np.linalg.inv(self.weights[:, self.determined]).T
        return steps

    def complete(self, points: Floats) -> Floats:
        """Set the ignored columns of ``points``, which are zero."""
        return self.extend(points, self.totals) + self.constants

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
        return replace(table, incomplete=replace(rows, values=values))
