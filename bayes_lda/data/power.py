"""Yeo-Johnson powers of the features, held as plain arrays so that a file needs no pickle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p
from sklearn.preprocessing import PowerTransformer

from bayes_lda.support.arrays import Floats, Indices

_EXPONENTS = -2, 4  # beyond these, one side of a column is squeezed to a point


@dataclass(frozen=True, eq=False)
class Power:
    """A power of ``(x - centre) / scale`` for each column, which goes on straight past its edges.

    The edges lie just beyond the training rows. A curve there would either lose a far row among
    the others or make it count for everything.
    """

    centre: Floats
    scale: Floats
    exponents: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, X: Floats, columns: Indices, standardise: bool) -> Self:
        """Fit ``columns`` by scikit-learn, and leave the others as they are."""
        centre, scale, exponents, low, high = np.zeros((5, X.shape[1])) + np.c_[[0, 1, 1, 0, 0]]
        # Any power of two values is only a change of units.
        steps = np.diff(np.sort(X[:, columns], axis=0), axis=0)
        columns = columns[(steps > 0).sum(axis=0) > 1]
        if not len(columns):
            return cls(centre, scale, exponents, low, high)
        values = X[:, columns]
        mean, sd = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        if standardise:
            centre[columns], scale[columns] = mean, sd
        fitted = PowerTransformer(standardize=False).fit(((X - centre) / scale)[:, columns])
        # Rounding keeps the search's last digits, which depend on the units, out of the fit.
        exponents[columns] = np.clip(fitted.lambdas_, *_EXPONENTS).round(2)
        # The edges are rounded outwards to half an sd, so that they give no row's value away.
        halves = (2 * (values - mean) / sd).round(6)
        low[columns] = mean + sd * np.floor(np.nanmin(halves, axis=0)) / 2
        high[columns] = mean + sd * np.ceil(np.nanmax(halves, axis=0)) / 2
        return cls(centre, scale, exponents, low, high)

    def __call__(self, X: Floats) -> Floats:
        inside = np.clip(X, self.low, self.high)
        scaled = (inside - self.centre) / self.scale
        exponents = np.where(scaled < 0, 2 - self.exponents, self.exponents)
        slopes = (1 + np.abs(scaled)) ** (exponents - 1) / self.scale
        return np.sign(scaled) * boxcox1p(np.abs(scaled), exponents) + slopes * (X - inside)

    def inverse(self, powered: Floats) -> Floats:
        low, high = self(np.array([self.low, self.high]))
        inside = np.clip(powered, low, high)
        exponents = np.where(inside < 0, 2 - self.exponents, self.exponents)
        scaled = np.sign(inside) * inv_boxcox1p(np.abs(inside), exponents)
        slopes = (1 + np.abs(scaled)) ** (exponents - 1) / self.scale
        return self.centre + self.scale * scaled + (powered - inside) / slopes
