"""The part of feature space that a row shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_lda.support.arrays import Floats, Mask
from bayes_lda.support.covariance import FactoredCovariance


@dataclass(frozen=True, eq=False)
class Seen:
    """Some features, and some combinations of the rest: a total seen without its parts, say.

    Attributes
    ----------
    observed : (features,)
    combinations : (combinations, missing features)
        Orthonormal, in standard units.
    """

    observed: Mask
    combinations: Floats

    @classmethod
    def of(cls, observed: Mask) -> Self:
        return cls(observed, np.empty((0, np.count_nonzero(~observed))))

    @classmethod
    def everything(cls, n_features: int) -> Self:
        return cls.of(np.ones(n_features, dtype=bool))

    @property
    def is_complete(self) -> bool:
        return len(self.combinations) == self.combinations.shape[1]

    @property
    def size(self) -> int:
        return int(self.observed.sum()) + len(self.combinations)

    def take(self, values: Floats) -> Floats:
        """The coordinates, in this part, of vectors on the last axis."""
        if self.is_complete:
            return values
        if not len(self.combinations):
            return values[..., self.observed]
        combined = values[..., ~self.observed] @ self.combinations.T
        return np.concatenate([values[..., self.observed], combined], axis=-1)

    def put(self, coordinates: Floats) -> Floats:
        """The vectors over all features that have these coordinates, and nothing else."""
        if self.is_complete:
            return coordinates
        direct = np.count_nonzero(self.observed)
        values = np.zeros((*coordinates.shape[:-1], len(self.observed)))
        values[..., self.observed] = coordinates[..., :direct]
        if len(self.combinations):
            values[..., ~self.observed] = coordinates[..., direct:] @ self.combinations
        return values

    def hidden(self) -> Floats:
        """(directions, missing features): an orthonormal basis for what is not seen."""
        return np.linalg.svd(self.combinations)[2][len(self.combinations) :]

    def solve(self, covariance: FactoredCovariance, vectors: Floats) -> Floats:
        """Multiply ``vectors`` by the inverse of the covariance of this part alone."""
        return self.put(self.block(covariance).power(self.take(vectors), -1))

    def block(self, covariance: FactoredCovariance) -> FactoredCovariance:
        if self.is_complete:
            return covariance
        return FactoredCovariance(self.take(covariance.root), covariance.ridge)
