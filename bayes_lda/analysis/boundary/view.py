"""What a boundary needs of the one or two axes on which it is shown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.seen import Seen
from bayes_lda.draws.base import Draws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing


class Outline(NamedTuple):
    """The classes on the axes: draws (draws, classes, axes) of their means, and their sds."""

    means: Floats
    sds: Floats


class Rules(NamedTuple):
    """The scorers of the averaged rule, which is the one that predicts, and of the band."""

    averaged: Scorer
    band: Scorer


@dataclass(frozen=True, eq=False)
class View(ABC):
    """One or two axes through the space of rows.

    Attributes
    ----------
    names : list of str
        Of the axes.
    held : dict
        For a slice, the values of the features that are not shown.
    fitted : Fitted
    note : str
        What a reader must know of a projection.
    """

    names: list[str]
    held: dict[str, Any]
    fitted: Fitted
    note: str

    @abstractmethod
    def coordinates(self, X: Any) -> Floats:
        """(rows, axes) for the user's rows; NaN where a cell that an axis needs is missing."""

    @abstractmethod
    def scorer(self, draws: Draws) -> Scorer:
        """The scorer of what ``embed`` gives."""

    def rules(self) -> Rules:
        fit = self.fitted.fit
        everything = Seen.everything(len(fit.training.names))
        return Rules(fit.for_means(everything), fit.for_quantiles(everything))

    def embed(self, points: Floats) -> Floats:
        return points

    @abstractmethod
    def outline(self) -> Outline | None:
        """None where the classes are not normal along these axes."""

    @abstractmethod
    def limits(self) -> Floats:
        """(axes, 2): where to look, if the user does not say."""

    @property
    def directions(self) -> Floats | None:
        """What tells these axes from others of the same names; None for the user's own columns."""
        return None

    def same_axes(self, other: "View") -> bool:
        mine, theirs = (np.asarray(view.directions) for view in (self, other))
        return self.names == other.names and np.array_equal(mine, theirs)


def feature_positions(features: Any, columns: Sequence[str], allowed: Sequence[str]) -> Indices:
    """Positions in ``allowed`` of one or several names or, failing that, column positions."""
    features = [features] if isinstance(features, str | int | np.integer) else features
    known = dict(enumerate(columns))
    names = [str(f) if str(f) in columns else known.get(f, f) for f in features]
    if unknown := [name for name in names if name not in allowed]:
        raise ValueError(f"{listing(unknown)} not among the fitted features: {listing(allowed)}.")
    return np.array([allowed.index(name) for name in names], dtype=int)


def check_shown(shown: Indices, fixed: Indices) -> None:
    if not 1 <= len(shown) == len(set(shown)) <= 2 or np.isin(shown, fixed).any():
        raise ValueError("features must be one or two different features that at does not hold.")


def without_dust(values: Any, scale: Any) -> Any:
    """Zero in place of what is only rounding error beside ``scale``."""
    return np.where(np.abs(values) < 1e-9 * scale, 0.0, values)
