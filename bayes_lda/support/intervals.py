"""The interval record, and how draws become intervals and bands."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import Printable, Section, number, percent


@dataclass(frozen=True, repr=False, eq=False)
class Interval(Printable):
    """An estimate with an equal-tailed interval: three numbers, or three arrays of one shape.

    Attributes
    ----------
    estimate, lower, upper : float or ndarray
        The bounds are NaN where no interval is claimed, and infinite where the data set none.
    prob : float
        The probability that the interval claims.
    widening : float
        The factor by which it was stretched, for rows that are not normal.
    labels : tuple of Index
        For arrays, the names along each axis: the rows' index, the classes or the features.
    caveat : str
        What it takes as given, in the case of a pipeline.
    """

    estimate: Any
    lower: Any
    upper: Any
    prob: float
    widening: float = 1.0
    labels: tuple[pd.Index, ...] = ()
    caveat: str = ""

    @classmethod
    def around(
        cls,
        estimate: Any,
        bounds: Any,
        prob: float,
        widening: float = 1.0,
        labels: tuple[pd.Index, ...] = (),
    ) -> "Interval":
        """Stretch the bounds to the estimate, which very skewed draws can leave outside them."""
        parts = estimate, np.minimum(bounds[0], estimate), np.maximum(bounds[1], estimate)
        a, b, c = (np.asarray(part) if np.ndim(part) else float(part) for part in parts)
        return cls(a, b, c, prob, widening, labels)

    def to_frame(self) -> pd.DataFrame:
        """One row for each estimate, indexed by ``labels``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = fit.predict_proba_interval(X[:2]).to_frame()
        """
        labels = self.labels or tuple(map(pd.RangeIndex, np.shape(self.estimate)))
        index = _product(labels) if labels else None
        parts = {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}
        return pd.DataFrame({name: np.ravel(part) for name, part in parts.items()}, index=index)

    def _sections(self) -> list[Section]:
        note = widening_note(self.widening) + self.caveat
        if np.ndim(self.estimate):
            return [f"{percent(self.prob)} intervals{note}", self.to_frame()]
        if np.isnan(self.lower):
            return [number(self.estimate)]
        bounds = f"{number(self.lower)} to {number(self.upper)}"
        return [f"{number(self.estimate)} ({percent(self.prob)} interval {bounds}{note})"]


def _product(labels: tuple[pd.Index, ...]) -> pd.Index:
    """As ``MultiIndex.from_product``, but the levels of a rows' ``MultiIndex`` stay apart."""
    if len(labels) == 1:
        return labels[0]
    positions = np.indices(tuple(map(len, labels))).reshape(len(labels), -1)
    levels = [
        index.get_level_values(level)[own]
        for index, own in zip(labels, positions, strict=True)
        for level in range(index.nlevels)
    ]
    return pd.MultiIndex.from_arrays(levels)


def check_prob(prob: float) -> None:
    if not (isinstance(prob, Real) and 0 < float(prob) < 1):
        raise ValueError(f"prob must lie between 0 and 1, as in 0.95; got {prob!r}.")


def tails(prob: float) -> tuple[float, float]:
    """The quantile levels of an equal-tailed interval."""
    check_prob(prob)
    return (1 - prob) / 2, (1 + prob) / 2


def quantiles(draws: Floats, levels: tuple[float, ...]) -> Floats:
    """Quantiles over the last axis, stacked on a new first axis.

    These are ``numpy.quantile``'s, through a sort, which NumPy vectorises and so runs several
    times faster than the selection behind that function.
    """
    return quantiles_of_sorted(np.sort(draws, axis=-1), levels)


def quantiles_of_sorted(ordered: Floats, levels: tuple[float, ...]) -> Floats:
    position = np.array(levels) * (ordered.shape[-1] - 1)
    below = ordered[..., np.floor(position).astype(int)]
    above = ordered[..., np.ceil(position).astype(int)]
    return np.moveaxis(below + (above - below) * (position % 1), -1, 0)


def stretch(bounds: Floats, factor: float) -> Floats:
    """Move the lower and upper of three quantiles (first axis) away from the middle one."""
    lower, middle, upper = bounds
    return np.stack([middle - factor * (middle - lower), middle + factor * (upper - middle)])


def widened_bounds(draws: Floats, prob: float, widening: float) -> Floats:
    """The equal-tailed interval over the last axis, stretched about its median."""
    low, high = tails(prob)
    return stretch(quantiles(draws, (low, 0.5, high)), widening)


def widening_note(widening: float) -> str:
    """What to add to an interval's description: nothing, for a widening too slight to matter."""
    return f", widened {widening:.2f}x" if widening >= 1.05 else ""
