"""Simulated classification problems whose truth is known."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Cell:
    """One design. ``distance`` is between neighbouring class means, in Mahalanobis units."""

    p: int
    n: int
    distance: float
    shares: tuple[float, ...]
    flaw: str = "none"


class World:
    """One draw of a design: the classes differ in random directions, and features correlate."""

    def __init__(self, cell: Cell, rng: np.random.Generator) -> None:
        self.cell, self.rng, self.shares = cell, rng, np.array(cell.shares)
        p, classes = cell.p, len(cell.shares)
        self.covariance = 0.5 ** np.abs(np.subtract.outer(range(p), range(p)))
        steps = rng.standard_normal((classes, p))
        steps *= cell.distance / np.linalg.norm(steps, axis=1, keepdims=True)
        self.means = steps.cumsum(axis=0) @ np.linalg.cholesky(self.covariance).T
        self.ratios = (3.0 if "unequal" in cell.flaw else 1.0) ** np.arange(classes)
        self.laws = [
            stats.multivariate_t(mean, 0.6 * ratio * self.covariance, df=5)
            if "heavy" in cell.flaw
            else stats.multivariate_normal(mean, ratio * self.covariance)
            for mean, ratio in zip(self.means, self.ratios, strict=True)
        ]

    def rows(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = (
            law.rvs(n, random_state=self.rng) for law, n in zip(self.laws, counts, strict=True)
        )
        X = np.vstack([np.reshape(part, (-1, self.cell.p)) for part in parts])
        return X, np.repeat(np.arange(len(counts)), counts)

    def sample(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows in random proportions, redrawn until each class has two."""
        while (counts := self.rng.multinomial(n, self.shares)).min() < 2:
            pass
        return self.rows(counts)

    def log_joint(self, X: np.ndarray) -> np.ndarray:
        """Under the linear rule that unlimited rows would give: the truth, if there is no flaw."""
        pooled = self.shares @ self.ratios * self.covariance
        densities = [stats.multivariate_normal(mean, pooled).logpdf(X) for mean in self.means]
        return np.log(self.shares) + np.transpose(densities)

    def true_log_joint(self, X: np.ndarray) -> np.ndarray:
        return np.log(self.shares) + np.column_stack([law.logpdf(X) for law in self.laws])
