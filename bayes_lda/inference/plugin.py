"""The classical rule: point estimates plugged into the model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import chdtri

from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import Needs
from bayes_lda.data.redundancy import DEPENDENT
from bayes_lda.data.sums import WELL_CONDITIONED
from bayes_lda.data.training import Training
from bayes_lda.data.validation import DataWarning, check_choice
from bayes_lda.draws.base import Draws
from bayes_lda.draws.fisher import fisher_axes
from bayes_lda.draws.linear import score_vectors
from bayes_lda.draws.point import PointEstimate
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.model.principal import linear_shrinkage
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks
from bayes_lda.support.covariance import FactoredCovariance

MAX_LSQR_FEATURES = 2000

_FIRM_SD = 1e-4


@dataclass(frozen=True)
class PlugIn(Method):
    """A ``PluginLDA``'s settings."""

    kind = "plug-in"

    covariance: str
    solver: str
    shrinkage: Any

    def __post_init__(self) -> None:
        check_covariance_settings(self.covariance, self.shrinkage)
        check_choice("solver", self.solver, ("auto", *SOLVERS))

    @property
    def needs(self) -> Needs:
        return Needs(from_rows=self.solver == "svd", check_size=self.check_size)

    def check_size(self, n_classes: int, n_features: int) -> None:
        if self.solver == "lsqr" and n_features > MAX_LSQR_FEATURES:
            raise ValueError(
                f"solver='lsqr' forms the covariance, and is limited to {MAX_LSQR_FEATURES:,} "
                f"features; X has {n_features:,}. Use solver='auto'."
            )

    def divisor(self, moments: Moments) -> float:
        return moments.dof if self.covariance == "unbiased" else moments.n

    def estimate(self, training: Training) -> Estimate:
        moments = training.moments
        units = training.units
        divisor = self.divisor(moments)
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
        root = (moments.root if shrinkage else _firm_root(training)) * np.sqrt(
            (1 - shrinkage) / divisor
        )
        covariance = FactoredCovariance(root, shrinkage * moments.dof / divisor)
        solver = choose_solver(covariance, training) if self.solver == "auto" else self.solver
        coef = score_vectors(SOLVERS[solver](covariance, training)[None]) / units.scale
        # Sums depend on memory order in their last bit, and a loaded fit must match to the bit.
        mu = units.restore(moments.means)[None].copy()
        coef = coef.copy()
        draws = PointEstimate(units, training.shares[None], mu, coef, covariance)
        return Estimate(draws, {"solver": solver, "shrinkage": shrinkage})

    def left_out_scores(
        self, training: Training, draws: Draws, X: Floats, codes: Indices, removed: Floats
    ) -> Floats:
        """Downdate the scatter by one row (eq. 17), where that is exact and leaves it whole."""
        moments, covariance = training.moments, draws.covariance
        scores = super().left_out_scores(training, draws, X, codes, removed)
        singular = len(covariance.root) < moments.n_features
        if covariance.ridge or singular or np.isnan(X[:, training.units.kept]).any():
            return scores
        divisor = self.divisor(moments)
        means = covariance.power(moments.means, -0.5)
        for block in blocks(len(X), CACHE_VALUES // means.size):
            own = np.arange(block.stop - block.start), codes[block]
            white = covariance.power(training.units.standardise(X[block]), -0.5)
            offsets = white[:, None] - means
            residuals = offsets[own]
            sizes = moments.counts[codes[block], None]
            weight = removed[block, None]
            inflation = sizes / (sizes - weight)
            offsets[own] *= inflation
            remaining = divisor / inflation - weight * np.vecdot(residuals, residuals)[:, None]
            remaining[remaining < 1e-6 * divisor] = np.nan
            squares = np.vecdot(offsets, offsets)
            squares += weight * np.matvec(offsets, residuals) ** 2 / remaining
            scores[block] = np.log(draws.pi) - squares * (1 - weight / divisor) / 2
        return scores


def check_covariance_settings(covariance: str, amount: Any) -> None:
    """Those that both plug-in rules take: the divisor, and the ``amount`` of shrinkage."""
    check_choice("covariance", covariance, ("unbiased", "mle"))
    if not (0 <= float(amount) <= 1 if isinstance(amount, Real) else amount in (None, "auto")):
        raise ValueError(f"shrinkage must be None, 'auto' or from 0 to 1; got {amount!r}.")


def choose_solver(covariance: FactoredCovariance, training: Training) -> str:
    """Normal equations where they are accurate, and the decomposition elsewhere."""
    narrow = training.moments.n_features <= MAX_LSQR_FEATURES
    return "lsqr" if narrow and _well_conditioned(covariance, training) else "svd"


def ledoit_wolf_shrinkage(moments: Moments) -> float:
    squares = np.square(moments.root @ moments.root.T / moments.dof).sum()
    return linear_shrinkage(squares, moments.n_features, moments.dof)


def _well_conditioned(covariance: FactoredCovariance, training: Training) -> bool:
    return training.pivot > WELL_CONDITIONED and len(covariance.root) >= len(training.names)


def _firm_root(training: Training) -> Floats:
    """The scatter's root, without the directions whose sd is under 1e-4 of the features'.

    MASS and scikit-learn leave those out too, since their noise swamps the rule. One stays here
    if the classes differ along it beyond chance.
    """
    moments = training.moments
    if training.pivot > 0.1:
        return moments.root
    _, sds, axes = np.linalg.svd(moments.root / np.sqrt(moments.dof), full_matrices=False)
    sds = sds[: training.rank]
    axes = axes[: training.rank]
    separation = np.square(moments.between_root @ axes.T).sum(axis=0) / sds**2
    # The least sample variances are too low by about the square of this. Repeated rows lower
    # them further, so that much is allowed twice.
    optimism = max(1 - np.sqrt(training.rank / moments.dof), 1e-3)
    beyond_chance = separation * optimism**4 > chdtri(len(moments.counts) - 1, 0.01 / len(sds))
    firm = (sds > _FIRM_SD) | beyond_chance
    if firm.sum() == moments.n_features:
        return moments.root
    return np.sqrt(moments.dof) * sds[firm, None] * axes[firm]


def _svd(covariance: FactoredCovariance, training: Training) -> Floats:
    return covariance.power(training.moments.means, -1)


def _lsqr(covariance: FactoredCovariance, training: Training) -> Floats:
    root, means = covariance.root, training.moments.means
    ridge = covariance.ridge * np.eye(root.shape[1])
    if _well_conditioned(covariance, training):
        return np.linalg.solve(root.T @ root + ridge, means.T).T
    # Two least-squares solves on the root lose half the digits of one on the covariance.
    root = np.vstack([root, np.sqrt(ridge)])
    cutoff = DEPENDENT / 10 / float(np.linalg.norm(root, 2))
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
