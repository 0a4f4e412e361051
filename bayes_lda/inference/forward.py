"""Forward search for the columns that best separate normal classes (eq. 31).

Dropping features is exact marginalisation, so one value of the parameters scores every subset.
"""

import numpy as np
from scipy.special import ndtr

from bayes_lda.support.arrays import Floats, Indices

_SPENT = 1e-10  # a variance that the chosen features have all but used up, in standard units


class ForwardSearch:
    """One greedy search for each value of the parameters, side by side.

    Parameters
    ----------
    means : (searches, classes, features)
    roots : (searches, rows, features)
        Each covariance is ``root.T @ root + ridge * I``.
    ridge : float
    sources : (features,)
        Each feature's column, numbered from zero in rising order. A category has several.
    noise : (pairs,)
    relative_noise : float
        With each feature, chance adds ``noise + relative_noise * d`` to two classes' squared
        distance d. A category gives that back for its dummies past the first, or many levels would
        always win.
    """

    def __init__(
        self,
        means: Floats,
        roots: Floats,
        ridge: float,
        sources: Indices,
        noise: Floats,
        relative_noise: float,
    ) -> None:
        self.roots, self.ridge = roots, ridge
        self.noise, self.relative_noise = noise, relative_noise
        self.pairs = np.triu_indices(means.shape[1], 1)
        self.sizes = np.bincount(sources)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.taken = np.zeros((len(means), len(self.sizes)), dtype=bool)
        self.squares = np.zeros((len(means), len(noise)))
        # What is left of the means and covariances, given the features taken so far.
        self.means = means.copy()
        self.factors = np.empty((len(means), 0, len(sources)))
        self.blocks = {}
        for size in np.unique(self.sizes).tolist():
            part = np.moveaxis(roots[..., self._features(size)], 1, 2)
            self.blocks[size] = part.mT @ part + ridge * np.eye(size)

    def errors(self) -> Floats:
        """(searches, columns): with each column added, 1 less the best rule's mean AUC over pairs.

        That keeps its digits where the AUC would round to 1.
        """
        errors = np.empty(self.taken.shape)
        first, second = self.pairs
        chance = (self.noise + self.relative_noise * self.squares)[:, None]
        for size, block in self.blocks.items():
            means = np.moveaxis(self.means[..., self._features(size)], 1, 3)
            white = np.linalg.solve(np.linalg.cholesky(block + _SPENT * np.eye(size)), means)
            gains = np.square(white[..., first] - white[..., second]).sum(axis=2)
            squares = self.squares[:, None] + np.maximum(gains - (size - 1) * chance, 0)
            errors[:, self.sizes == size] = ndtr(-np.sqrt(squares / 2)).mean(axis=2)
        return np.where(self.taken, np.inf, errors)

    def take(self, columns: Indices) -> None:
        """Add one column to each search."""
        every = np.arange(len(columns))
        self.taken[every, columns] = True
        first, second = self.pairs
        for level in range(self.sizes[columns].max()):
            has_level = level < self.sizes[columns]
            feature = self.starts[columns] + level * has_level
            covariances = np.vecmat(self.roots[every, :, feature], self.roots)
            covariances[every, feature] += self.ridge
            covariances -= np.vecmat(self.factors[every, :, feature], self.factors)
            variances = covariances[every, feature]
            scale = (has_level & (variances > _SPENT)) / np.sqrt(np.maximum(variances, _SPENT))
            factor = covariances * scale[:, None]
            white = self.means[every, :, feature] * scale[:, None]
            self.squares += np.square(white[:, first] - white[:, second])
            self.means -= white[..., None] * factor[:, None]
            self.factors = np.concatenate([self.factors, factor[:, None]], axis=1)
            for size, block in self.blocks.items():
                part = factor[:, self._features(size)]
                block -= part[..., None] * part[..., None, :]

    def _features(self, size: int) -> Indices:
        """(columns, size): the features of the columns that have so many."""
        return self.starts[self.sizes == size, None] + np.arange(size)
