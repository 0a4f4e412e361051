"""The classical rule: point estimates plugged into the model."""

import warnings
from collections.abc import Callable

import numpy as np

from bayes_lda.arrays import Floats
from bayes_lda.covariance import FactoredCovariance
from bayes_lda.data.columns import DEPENDENT
from bayes_lda.data.completion import observed_moments
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import WELL_CONDITIONED
from bayes_lda.data.training import Training
from bayes_lda.data.validation import DataWarning, NotEnoughDataError
from bayes_lda.fisher import fisher_axes
from bayes_lda.printing import listing
from bayes_lda.rules import Rules

MAX_LSQR_FEATURES = 2000


def plugin_rules(training: Training, divisor: float, shrinkage: float, solver: str) -> Rules:
    """The one rule, with the scatter divided by ``divisor`` and shrunk towards its diagonal."""
    moments = training.moments
    if not shrinkage and training.rank < moments.n_features:
        warnings.warn(
            f"The covariance is singular: rank {training.rank} for {moments.n_features} features. "
            "The classical rule ignores the other directions, however well they separate the "
            "classes. Use shrinkage='auto', or BayesianLDA.",
            DataWarning,
            stacklevel=5,
        )
    root = moments.root * np.sqrt((1 - shrinkage) / divisor)
    covariance = FactoredCovariance(root, shrinkage * moments.dof / divisor)
    coef = SOLVERS[solver](covariance, training)
    return Rules(
        training.scaling, training.shares[None], moments.means[None], coef[None], covariance
    )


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


def check_means_identified(observed: Moments, names: list[str]) -> None:
    """Without a prior, a class needs at least one value of each feature."""
    unseen = observed_moments(observed)[0] < 1e-12
    if unseen.any():
        k = unseen.any(axis=1).argmax()
        raise NotEnoughDataError(
            f"Class {listing(observed.classes[[k]])} has no observed value of "
            f"{listing(np.array(names)[unseen[k]])}. Drop the column, or use BayesianLDA."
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
