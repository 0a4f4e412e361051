"""Sum rows into class moments, in cache-sized blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from bayes_lda.data.containers import refuse_infinity
from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows, check_classes_with_gaps
from bayes_lda.support.arrays import (
    CACHE_VALUES,
    Floats,
    Indices,
    blocks,
    surely_finite,
    triangular_root,
)
from bayes_lda.support.printing import listing

WELL_CONDITIONED = 1e-3
"""While every column keeps this share of its sd given those before it, sums of products are
accurate to about ten digits."""


@dataclass(frozen=True, eq=False)
class RawRows:
    """All the rows of X; or those at ``positions``, which are of one class and have no codes."""

    X: Floats
    codes: Indices | None
    weights: Floats | None
    names: list[str]
    positions: Indices | None = None

    def __len__(self) -> int:
        return len(self.X if self.positions is None else self.positions)

    def reduce(self, n_classes: int, from_rows: bool) -> tuple[Moments, ScaledRows]:
        """The moments of the complete rows, and the other rows.

        One pass sums products. If that would lose digits (wide or nearly collinear data), a
        second pass factorises the centred rows themselves.
        """
        by_products = not from_rows and len(self) > self.X.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            counts, means, scatter, gaps = self.sums(n_classes, by_products)
            root = None if scatter is None else _accurate_root(scatter)
            if root is None:
                root = self.centred_root(means)
            overflowed = ~np.isfinite(np.einsum("ij,ij->j", root, root))
        if overflowed.any():
            raise ValueError(
                f"Column {listing(np.array(self.names)[overflowed][:1])} holds values too large to "
                "square in float64. Rescale it."
            )
        return Moments(counts, means, root), gaps

    def sums(
        self, n_classes: int, products: bool
    ) -> tuple[Floats, Floats, Floats | None, ScaledRows]:
        """Counts, means and, if ``products``, scatter of the complete rows; then the other rows.

        Each class is summed about its own first row, so that no offset costs digits.
        """
        p = self.X.shape[1]
        if products and (plain := self._sums_of_a_plain_class()) is not None:
            return *plain, ScaledRows.none(1, p)
        counts, origins, totals = np.zeros(n_classes), *np.zeros((2, n_classes, p))
        scatter = np.zeros((p, p)) if products else None
        gaps = [ScaledRows.none(n_classes, p)]
        for X, codes, weights, incomplete in self._blocks():
            if incomplete is not None and len(incomplete[0]):
                check_classes_with_gaps(n_classes)
                gaps.append(ScaledRows.of_rows(*incomplete, n_classes))
            new_counts = np.bincount(codes, weights, n_classes)
            for k in np.flatnonzero((counts == 0) & (new_counts > 0)):
                origins[k] = X[np.argmax(codes == k)]
            counts += new_counts
            shifted = self._shifted(X, origins, codes)
            totals += membership(codes, weights, n_classes) @ shifted
            if scatter is not None:
                if self.weights is not None:
                    shifted *= np.sqrt(weights)[:, None]
                scatter += shifted.T @ shifted
        steps = totals / np.where(counts > 0, counts, 1)[:, None]
        if scatter is not None:
            scatter -= steps.T @ totals
        return counts, origins + steps, scatter, ScaledRows.stack(gaps)

    def _sums_of_a_plain_class(self) -> tuple[Floats, Floats, Floats] | None:
        """The same in fewer passes, for one class with no weights or gaps; otherwise None."""
        if self.positions is None or self.weights is not None:
            return None
        n, p = len(self), self.X.shape[1]
        # BLAS shares a larger block between cores, which costs narrow rows more than it saves.
        size = min(max(CACHE_VALUES // 4 // p, 8 * p), n)
        # Subtracting a whole block is quicker than broadcasting a short row.
        origins = _gathered(self.X, np.full(size, self.positions[0])).astype(float)
        totals, scatter, ones = np.zeros(p), np.zeros((p, p)), np.ones(size)
        for block in blocks(n, size):
            shifted = _gathered(self.X, self.positions[block]).astype(float, copy=False)
            shifted -= origins[: len(shifted)]
            totals += ones[: len(shifted)] @ shifted
            if not np.isfinite(totals).all():
                return None
            scatter += shifted.T @ shifted
        scatter -= np.outer(totals, totals) / n
        return np.array([float(n)]), origins[:1] + totals / n, scatter

    def centred_root(self, means: Floats) -> Floats:
        root: Floats = np.empty((0, self.X.shape[1]))
        for X, codes, weights, _ in self._blocks():
            root = triangular_root(root, self._shifted(X, means, codes) * np.sqrt(weights)[:, None])
        return root

    @staticmethod
    def _shifted(X: Floats, origins: Floats, codes: Indices) -> Floats:
        # Frames store columns. Following their order avoids a slow transposing pass.
        by_column = X.strides[0] < X.strides[1]
        shifted = origins.T.take(codes, axis=1).T if by_column else origins.take(codes, axis=0)
        return np.subtract(X, shifted, out=shifted)

    def _blocks(self) -> Iterator[tuple[Floats, Indices, Floats, tuple[Any, Any, Any] | None]]:
        """Yield each block's complete rows of positive weight, then its incomplete ones if any."""
        p = self.X.shape[1]
        for block in blocks(len(self), max(2 * CACHE_VALUES // p, 16 * p)):
            rows = block if self.positions is None else self.positions[block]
            X = self.X[block] if self.positions is None else _gathered(self.X, rows)
            codes = np.zeros(len(X), np.uint8) if self.codes is None else self.codes[rows]
            weights = np.ones(len(X)) if self.weights is None else self.weights[rows]
            if surely_finite(X) and (self.weights is None or weights.all()):
                yield X, codes, weights, None
                continue
            counted = weights > 0
            refuse_infinity(X[counted], np.r_[rows][counted], self.names)
            lacking = np.isnan(X).any(axis=1)
            whole = counted & ~lacking
            part = counted & lacking
            yield X[whole], codes[whole], weights[whole], (X[part], codes[part], weights[part])


def _gathered(X: Floats, rows: Any) -> Floats:
    """``X[rows]``, read in the order in which X is stored."""
    if X.flags.f_contiguous:
        return X.T.take(rows, axis=1).T
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


def membership(codes: Indices, weights: Floats, n_classes: int) -> Any:
    """(classes, rows): each row's weight under its class. Sparse pays only with many classes."""
    if n_classes <= 8:
        return (codes == np.arange(n_classes, dtype=codes.dtype)[:, None]) * weights
    return csc_array((weights, codes, np.arange(len(codes) + 1)), (n_classes, len(codes)))


def _accurate_root(scatter: Floats) -> Floats | None:
    varying = np.flatnonzero(np.diag(scatter))
    try:
        factor = np.linalg.cholesky(scatter[varying][:, varying], upper=True)
    except np.linalg.LinAlgError:
        return None
    if not (np.diag(factor) > WELL_CONDITIONED * np.sqrt(np.diag(scatter)[varying])).all():
        return None
    root = np.zeros((len(varying), len(scatter)))
    root[:, varying] = factor
    return root
