"""Rows' squared Mahalanobis distances from the class means, under every draw at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.data.units import Units
from bayes_lda.support.arrays import STORED_VALUES, Floats, blocks, eliminate
from bayes_lda.support.student import log_student


class Metric(NamedTuple):
    """The distances for rows that show one part of the features' space.

    Attributes
    ----------
    squares : callable
        From rows to (rows, classes, draws).
    log_determinants : (classes or 1, draws)
        Of that part's covariances, in the user's units.
    size : int
        Its dimension.
    """

    squares: Callable[[Floats], Floats]
    log_determinants: Floats
    size: int

    def log_density(self, pi: Floats, degrees: Floats | None) -> Callable[[Floats], Floats]:
        """Rows to their log joint density with each class: Student, or normal if no degrees."""
        offsets = np.log(pi.T) - self.log_determinants / 2

        def of_rows(X: Floats) -> Floats:
            density = log_student(self.squares(X), degrees, self.size)
            density += offsets
            return density

        return of_rows


class Distances:
    """Each distance is a polynomial in the row, so one matrix product gives them for all draws.

    Parameters
    ----------
    units : Units
    means : (draws, classes, features)
    precisions : (draws, classes or 1, features, features)
        Both in standard units.
    """

    def __init__(self, units: Units, means: Floats, precisions: Floats) -> None:
        p = means.shape[2]
        self.units = units
        coef = np.matvec(precisions, means)
        factors = np.linalg.cholesky(precisions)
        self.log_determinants = -2 * np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=2).T
        # Draws come last, so that every step below works on long runs of them.
        self.affine = np.vstack([-2 * coef.T, np.vecdot(coef, means).T[None]])
        self.pairs = np.triu_indices(p)
        self.curvatures = np.ascontiguousarray(precisions[..., *self.pairs].T)
        self.places = np.zeros((p, p), dtype=np.intp)
        self.places[self.pairs] = self.places[self.pairs[::-1]] = np.arange(len(self.curvatures))

    def marginal(self, seen: Seen) -> Metric:
        of_units = 2 * np.log(self.units.scale[seen.observed]).sum()
        if seen.is_complete:
            return Metric(self._complete, self.log_determinants + of_units, seen.size)
        # The distance of what is seen is the least over the hidden directions (eq. 24).
        missing = np.flatnonzero(~seen.observed)
        slopes = self.curvatures[self.places[missing]]
        targets = self.affine[missing] / 2
        block = slopes[:, missing]
        if len(seen.combinations):
            hidden = seen.hidden()
            slopes, targets = (np.tensordot(hidden, part, 1) for part in (slopes, targets))
            block = np.einsum("ij,kj...->ki...", hidden, slopes[:, missing])
        pivots = eliminate(block)

        def squares(X: Floats) -> Floats:
            result = self._complete(X)
            rows = self.units.standardise(X)
            pulls: list[Floats] = []
            for j, pivot in enumerate(pivots):
                pull = np.tensordot(rows, slopes[j], 1) + targets[j]
                for ratio, earlier in zip(block[j], pulls, strict=False):
                    pull -= ratio * earlier
                pulls.append(pull)
                result -= pull * pull / pivot
            return np.maximum(result, 0, out=result)

        log_determinants = self.log_determinants + np.log(pivots).sum(axis=0) + of_units
        return Metric(squares, log_determinants, seen.size)

    def _complete(self, X: Floats) -> Floats:
        rows = self.units.standardise(X)
        first, second = self.pairs
        squares = np.tensordot(np.column_stack([rows, np.ones(len(rows))]), self.affine, 1)
        for block in blocks(len(rows), STORED_VALUES // 8 // len(first)):
            products = rows[block, first] * rows[block, second] * np.where(first == second, 1, 2)
            squares[block] += np.tensordot(products, self.curvatures, 1)
        return squares
