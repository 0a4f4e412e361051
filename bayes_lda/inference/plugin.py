"""The classical rule: point estimates plugged into the model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayes_lda.data.completion import observed_moments
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import WELL_CONDITIONED
from bayes_lda.data.redundancy import DEPENDENT
from bayes_lda.data.training import Training
from bayes_lda.data.validation import DataWarning, NotEnoughDataError, check_choice
from bayes_lda.draws.base import Draws
from bayes_lda.draws.covariance import FactoredCovariance
from bayes_lda.draws.fisher import fisher_axes
from bayes_lda.draws.linear import score_vectors
from bayes_lda.draws.point import PointEstimate
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.printing import listing

MAX_LSQR_FEATURES = 2000


@dataclass(frozen=True)
class PlugIn(Method):
    """A ``PluginLDA``'s settings."""

    kind = "plug-in"

    covariance: str
    solver: str
    shrinkage: Any

    def __post_init__(self) -> None:
        check_choice("covariance", self.covariance, ("unbiased", "mle"))
        check_choice("solver", self.solver, ("auto", *SOLVERS))
        amount = self.shrinkage
        if not (0 <= float(amount) <= 1 if isinstance(amount, Real) else amount in (None, "auto")):
            raise ValueError(f"shrinkage must be None, 'auto' or from 0 to 1; got {amount!r}.")

    @property
    def reads_rows(self) -> bool:  # type: ignore[override]
        return self.solver == "svd"

    def check_width(self, n_features: int) -> None:
        if self.solver == "lsqr" and n_features > MAX_LSQR_FEATURES:
            raise ValueError(
                f"solver='lsqr' forms the covariance, and is limited to {MAX_LSQR_FEATURES:,} "
                f"features; X has {n_features:,}. Use solver='auto'."
            )

    def divisor(self, moments: Moments) -> float:
        return moments.dof if self.covariance == "unbiased" else moments.n

    def estimate(self, training: Training) -> Estimate:
        moments, units, divisor = training.moments, training.units, self.divisor(training.moments)
        if training.table.has_gaps:
            _check_means_identified(training)
        automatic = self.shrinkage == "auto"
        shrinkage = ledoit_wolf_shrinkage(moments) if automatic else float(self.shrinkage or 0)
        if not shrinkage and training.rank < moments.n_features:
            warnings.warn(
                f"The covariance is singular: rank {training.rank} for {moments.n_features} "
                "features. The classical rule ignores the other directions, however well they "
                "separate the classes. Use shrinkage='auto', or BayesianLDA.",
                DataWarning,
                stacklevel=4,
            )
        root = moments.root * np.sqrt((1 - shrinkage) / divisor)
        covariance = FactoredCovariance(root, shrinkage * moments.dof / divisor)
        solver = choose_solver(training) if self.solver == "auto" else self.solver
        coef = score_vectors(SOLVERS[solver](covariance, training)[None]) / units.scale
        # Sums depend on memory order in their last bit, and a loaded fit must match to the bit.
        mu, coef = units.restore(moments.means)[None].copy(), coef.copy()
        draws = PointEstimate(units, training.shares[None], mu, coef, covariance)
        return Estimate(draws, {"solver": solver, "shrinkage": shrinkage})

    def left_out_scores(
        self, training: Training, draws: Draws, X: Floats, codes: Indices
    ) -> Floats:
        """Downdate the scatter by one row (eq. 17), where that is exact and leaves it whole."""
        moments, covariance = training.moments, draws.covariance
        scores = super().left_out_scores(training, draws, X, codes)
        singular = training.rank < moments.n_features
        if covariance.ridge or singular or np.isnan(X[:, training.units.kept]).any():
            return scores
        divisor, means = self.divisor(moments), covariance.power(moments.means, -0.5)
        for block in blocks(len(X), CACHE_VALUES // means.size):
            own = np.arange(block.stop - block.start), codes[block]
            white = covariance.power(training.units.standardise(X[block]), -0.5)
            offsets = white[:, None] - means
            residuals, sizes = offsets[own], moments.counts[codes[block], None]
            inflation = sizes / (sizes - 1)
            offsets[own] *= inflation
            remaining = divisor / inflation - np.vecdot(residuals, residuals)[:, None]
            remaining[remaining < 1e-6 * divisor] = np.nan
            squares = np.vecdot(offsets, offsets) + np.matvec(offsets, residuals) ** 2 / remaining
            scores[block] = np.log(draws.pi) - squares * (1 - 1 / divisor) / 2
        return scores


def choose_solver(training: Training) -> str:
    """Normal equations where they are accurate, and the decomposition elsewhere."""
    narrow = training.moments.n_features <= MAX_LSQR_FEATURES
    return "lsqr" if narrow and training.pivot > WELL_CONDITIONED else "svd"


def ledoit_wolf_shrinkage(moments: Moments) -> float:
    """Ledoit and Wolf's intensity, in the form that needs only the scatter (eq. 7)."""
    root, m, p = moments.root, moments.dof, moments.n_features
    squares = np.square(root @ root.T / m).sum()
    if squares <= p * (1 + 1e-12):
        return 1.0
    return float(np.clip(((m - 2) / m * squares + p**2) / ((m + 2) * (squares - p)), 0, 1))


def _check_means_identified(training: Training) -> None:
    """Without a prior, a class needs at least one value of each feature."""
    unseen = observed_moments(training.table)[0] < 1e-12
    if unseen.any():
        k = unseen.any(axis=1).argmax()
        raise NotEnoughDataError(
            f"Class {listing(training.classes[[k]])} has no observed value of "
            f"{listing(np.array(training.names)[unseen[k]])}. Drop the column, or use BayesianLDA."
        )


def _svd(covariance: FactoredCovariance, training: Training) -> Floats:
    return covariance.power(training.moments.means, -1)


def _lsqr(covariance: FactoredCovariance, training: Training) -> Floats:
    root, means = covariance.root, training.moments.means
    ridge = covariance.ridge * np.eye(root.shape[1])
    if training.pivot > WELL_CONDITIONED:
        return np.linalg.solve(root.T @ root + ridge, means.T).T
    # Two least-squares solves on the root lose half the digits of one on the covariance.
    root = np.vstack([root, np.sqrt(ridge)])
    cutoff = DEPENDENT / 2 / float(np.linalg.norm(root, 2))
    return np.linalg.lstsq(root, np.linalg.lstsq(root.T, means.T, cutoff)[0], cutoff)[0].T


def _eigen(covariance: FactoredCovariance, training: Training) -> Floats:
    means = training.moments.means
    scalings = fisher_axes(means, covariance, training.shares).scalings
    return means @ scalings.T @ scalings


SOLVERS: dict[str, Callable[[FactoredCovariance, Training], Floats]] = {
    "svd": _svd,
    "lsqr": _lsqr,
    "eigen": _eigen,
}
