"""Classical linear and quadratic discriminant analysis."""

from typing import Any, Literal

import numpy as np

from bayes_lda.estimators.base import BaseLDA, ClassCovariances
from bayes_lda.inference.class_plugin import ClassPlugIn
from bayes_lda.inference.plugin import PlugIn
from bayes_lda.support.arrays import Floats


class PluginLDA(BaseLDA):
    """The closed-form rule, from the class means and the pooled covariance.

    Parameters
    ----------
    priors : sequence, or mapping by label, optional
        Class proportions; by default those of the training rows. They move only the intercepts.
    covariance : {"unbiased", "mle"}
        Divide the scatter by rows - classes, as MASS does, or by rows, as scikit-learn does.
    solver : {"auto", "svd", "lsqr", "eigen"}
        All give one answer. ``"svd"`` factorises the rows, and suits wide or ill-conditioned data;
        ``"lsqr"`` solves the normal equations; ``"eigen"`` maximises Fisher's ratio.
    shrinkage : float or "auto", optional
        From 0 to 1: how far to shrink the covariance towards its diagonal. ``"auto"`` takes the
        Ledoit-Wolf intensity (eq. 7). With none, directions whose sd is under 1e-4 of the
        features' are left out, unless the classes clearly differ along them.
    n_components : int, optional
        How many of Fisher's axes ``transform`` returns; by default all.

    References
    ----------
    Ledoit and Wolf (2004), "A well-conditioned estimator for large-dimensional covariance
    matrices", Journal of Multivariate Analysis 88(2).

    Examples
    --------
    >>> import bayes_lda as bl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> bl.PluginLDA().fit(X, y).score(X, y)
    0.98
    """

    kind = "PluginLDA"

    def __init__(
        self,
        priors: Any = None,
        covariance: Literal["unbiased", "mle"] = "unbiased",
        solver: Literal["auto", "svd", "lsqr", "eigen"] = "auto",
        shrinkage: float | Literal["auto"] | None = None,
        n_components: int | None = None,
    ) -> None:
        self.priors = priors
        self.covariance = covariance
        self.solver = solver
        self.shrinkage = shrinkage
        self.n_components = n_components

    @property
    def solver_(self) -> str:
        """The solver that ran."""
        return self.fit_.estimate.chosen["solver"]

    @property
    def shrinkage_(self) -> float:
        """The intensity used."""
        return self.fit_.estimate.chosen["shrinkage"]

    def _method(self) -> PlugIn:
        return PlugIn(self.covariance, self.solver, self.shrinkage)


class PluginQDA(ClassCovariances):
    """The closed-form rule with a covariance for each class (eq. 25). Its boundaries curve.

    By default it is ``MASS::qda``, and each class needs more rows than there are features.

    Parameters
    ----------
    pooling : float
        From 0, for separate covariances, to 1, which is ``PluginLDA``. At 1/2 the shared covariance
        counts for as many rows as an average class has.
    shrinkage : float or "auto", optional
        From 0 to 1: how far to shrink each covariance towards the shared one's diagonal, scaled to
        that class's overall spread. ``"auto"`` takes each class's Ledoit-Wolf intensity (eq. 7).
    covariance : {"unbiased", "mle"}
        Divide a class's scatter by its rows - 1, as MASS does, or by rows, as scikit-learn does.
    priors, n_components
        As for ``PluginLDA``.

    References
    ----------
    Friedman (1989), "Regularized discriminant analysis", Journal of the American Statistical
    Association 84(405).

    Examples
    --------
    >>> bl.PluginQDA().fit(X, y).score(X, y)
    0.98
    """

    kind = "PluginQDA"

    def __init__(
        self,
        pooling: float = 0.0,
        shrinkage: float | Literal["auto"] | None = None,
        covariance: Literal["unbiased", "mle"] = "unbiased",
        priors: Any = None,
        n_components: int | None = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.covariance = covariance
        self.priors = priors
        self.n_components = n_components

    @property
    def shrinkage_(self) -> Floats:
        """(classes,): the intensities used."""
        return self.fit_.among_classes(self.fit_.estimate.chosen["shrinkage"], np.nan)

    def _method(self) -> ClassPlugIn:
        return ClassPlugIn(self.covariance, self.pooling, self.shrinkage)
