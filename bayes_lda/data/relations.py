"""Exact linear relations between columns, which recover a missing cell from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_lda.arrays import Floats, Indices, surely_finite
from bayes_lda.data.moments import Moments


@dataclass(frozen=True, eq=False)
class Relations:
    """Equations ``weights @ x = totals`` that every training row obeys, in the user's units.

    A redundant column is left out of the fit, but where it is present and one of the columns that
    determine it is missing, it gives that cell exactly.

    Attributes
    ----------
    weights : (relations, columns)
    totals : (relations,)
    """

    weights: Floats
    totals: Floats

    @classmethod
    def among(cls, moments: Moments, groups: Sequence[Indices]) -> "Relations":
        """Solve for the last column of each group from the others."""
        weights, totals = np.zeros((len(groups), moments.n_features)), np.empty(len(groups))
        for i, columns in enumerate(groups):
            seen = moments.select(columns)
            root = np.vstack([seen.root, seen.between_root])
            sizes = np.linalg.norm(root[:, :-1], axis=0)
            slopes = np.linalg.lstsq(root[:, :-1] / sizes, root[:, -1])[0] / sizes
            weights[i, columns] = np.append(slopes, -1)
            totals[i] = weights[i, columns] @ seen.grand_mean
        return cls(weights, totals)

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

    def recover_moments(self, moments: Moments) -> Moments:
        gaps = moments.gaps
        values = self.recover(gaps.values, gaps.design.sum(axis=1))
        return (
            moments
            if values is gaps.values
            else replace(moments, gaps=replace(gaps, values=values))
        )
