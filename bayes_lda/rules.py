"""A stack of linear rules, and its evaluation in blocks of rows.

A plug-in fit is a stack of one rule and a posterior a stack of thousands. Everything that
predicts reads only this record, in NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_lda.arrays import (
    CACHE_VALUES,
    Floats,
    Indices,
    Mask,
    blocks,
    group_by_pattern,
    surely_finite,
)
from bayes_lda.covariance import Covariance, CovarianceDraws
from bayes_lda.data.training import Scaling
from bayes_lda.data.validation import refuse_infinity
from bayes_lda.progress import tracked


class LinearScores:
    """Class scores that are linear in the features, for each of a stack of draws.

    Parameters
    ----------
    scaling : Scaling
    coef : (draws, classes, features)
    intercept : (draws, classes)
        Both in standard units.
    """

    def __init__(self, scaling: Scaling, coef: Floats, intercept: Floats) -> None:
        self.scaling, self.coef, self.intercept = scaling, coef, intercept

    def __len__(self) -> int:
        return len(self.coef)

    @property
    def n_classes(self) -> int:
        return self.coef.shape[1]

    def scores(self, X: Floats) -> Floats:
        """(rows, classes, draws): each class's log probability, up to a constant."""
        return self._classes(X).reshape(len(X), self.n_classes, len(self))

    def log_odds(self, X: Floats) -> Floats:
        """(rows, draws): the log-odds of the second class against the first."""
        return self._contrast(X)

    @cached_property
    def _classes(self) -> "_Affine":
        coef = self.coef.transpose(1, 0, 2).reshape(self.intercept.size, -1)
        return _Affine(self.scaling, coef, self.intercept.T.ravel())

    @cached_property
    def _contrast(self) -> "_Affine":
        coef, intercept = self.coef, self.intercept
        return _Affine(self.scaling, coef[:, 1] - coef[:, 0], intercept[:, 1] - intercept[:, 0])


@dataclass(frozen=True, eq=False)
class Rules(LinearScores):
    """Draws of the model's parameters, in standard units, each of which is a rule (eq. 3).

    Attributes
    ----------
    scaling : Scaling
    proportions : (draws, classes)
    means : (draws, classes, features)
    coef : (draws, classes, features)
        The inverse covariance times the means.
    covariance : FactoredCovariance, CovarianceDraws or InverseWishartLaw
    """

    scaling: Scaling
    proportions: Floats
    means: Floats
    coef: Floats
    covariance: Covariance

    def __post_init__(self) -> None:
        # Sums depend on memory order in their last bit, and a loaded fit must match to the bit.
        for name in ("proportions", "means", "coef"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name)))

    @cached_property
    def intercept(self) -> Floats:  # type: ignore[override]
        """(draws, classes): the scores at the centre."""
        return _intercept(self.proportions, self.means, self.coef)

    def in_user_units(self) -> tuple[Floats, Floats]:
        """Coefficients and intercepts. Two classes give one score: the second less the first."""
        coef, intercept = self.coef, self.intercept
        if self.n_classes == 2:
            coef, intercept = np.diff(coef, axis=1), np.diff(intercept, axis=1)
        coef = coef / self.scaling.scale
        return coef, intercept - coef @ self.scaling.centre

    def with_proportions(self, proportions: Floats) -> "Rules":
        return replace(self, proportions=np.broadcast_to(proportions, self.proportions.shape))

    @property
    def stored(self) -> "Rules":
        """The draws whose covariance was kept."""
        covariance = self.covariance
        if not isinstance(covariance, CovarianceDraws) or covariance.stride == 1:
            return self
        kept = slice(None, None, covariance.stride)
        covariance = CovarianceDraws(covariance.sds[kept], covariance.matrices, 1)
        return Rules(
            self.scaling, self.proportions[kept], self.means[kept], self.coef[kept], covariance
        )

    def marginal(self, observed: Mask) -> LinearScores:
        """The rules for rows in which only these of the kept features are observed (eq. 8)."""
        if observed.all():
            return self
        s, rules = self.scaling, self.stored if observed.any() else self
        coef = means = rules.means[..., observed]
        if observed.any():
            coef = self.covariance.marginal_coef(rules.means, rules.coef, observed)
        scaling = Scaling(s.names, s.kept[observed], s.centre[observed], s.scale[observed])
        return LinearScores(scaling, coef, _intercept(rules.proportions, means, coef))

    def evaluate(self, function: Callable[[LinearScores, Floats], Floats], X: Floats) -> Floats:
        """Stack ``function(rules, block)`` over blocks of rows, never rows x draws at once.

        Rows with missing features get the rules marginalised to their pattern.
        """
        result: Floats | None = None
        incomplete: list[Indices] = []

        def store(rows: slice | Indices, values: Floats) -> None:
            nonlocal result
            if result is None:
                result = np.empty((len(X), *values.shape[1:]))
            result[rows] = values

        size = self._block_rows(X.shape[1])
        for block in tracked(list(blocks(len(X), size)), "Predicting"):
            values = X[block].astype(np.float64, copy=False)
            if surely_finite(values):
                store(block, function(self, values))
                continue
            rows = np.arange(block.start, block.stop)
            refuse_infinity(values, rows, self.scaling.names)
            lacking = np.isnan(values[:, self.scaling.kept]).any(axis=1)
            incomplete.append(rows[lacking])
            if not lacking.all():
                store(rows[~lacking], function(self, values[~lacking]))
        if incomplete:
            rows = np.concatenate(incomplete)
            missing = np.isnan(X[np.ix_(rows, self.scaling.kept)])
            for alike in tracked(group_by_pattern(missing), "Marginalising"):
                rules = self.marginal(~missing[alike[0]])
                for block in blocks(len(alike), size):
                    store(rows[alike[block]], function(rules, X[rows[alike[block]]]))
        assert result is not None  # validation refuses an X with no rows
        return result

    def _block_rows(self, n_columns: int) -> int:
        """Fit the cache, but take enough rows to repay reading many features' coefficients."""
        width = len(self) * max(self.n_classes - 1, 1)
        repaying = min(n_columns, 256, 32 * CACHE_VALUES // width)
        return max(4 * CACHE_VALUES // max(width, n_columns // 4, 16), repaying)


def _intercept(proportions: Floats, means: Floats, coef: Floats) -> Floats:
    return np.log(proportions) - 0.5 * np.vecdot(means, coef)


class _Affine:
    """Linear functions in standard units, applied to rows in the user's."""

    def __init__(self, scaling: Scaling, coef: Floats, intercept: Floats) -> None:
        self.columns = scaling.kept if len(scaling.kept) < len(scaling.names) else slice(None)
        slopes = coef / scaling.scale
        # Centring is a pass over the rows, worth making only if an offset would cost digits.
        far = (np.abs(scaling.centre) > 1e3 * scaling.scale).any()
        self.centre = scaling.centre if far else None
        self.weights = np.vstack([slopes.T, intercept - (0 if far else slopes @ scaling.centre)])

    def __call__(self, X: Floats) -> Floats:
        X = X[:, self.columns]
        if self.centre is not None:
            X = X - self.centre
        if self.weights.shape[1] > 4 * X.shape[1] + 16:
            return np.column_stack([X, np.ones(len(X))]) @ self.weights
        # With few functions, results laid out function by function reduce much faster.
        values = self.weights[:-1].T @ X.T
        values += self.weights[-1][:, None]
        return values.T
