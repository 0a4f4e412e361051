"""The priors that users choose between, as printable data in their own units."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from bayes_lda.data.validation import check_choice
from bayes_lda.support.kinds import Named

MAX_LKJ_FEATURES = 300
MAX_CLASSES = 500
MAX_MEANS = 100_000  # classes x features
MAX_CLASS_COVARIANCES = 100_000  # classes x features x features

TAILS = ("normal", "student")

SMALL_CLASS = 20
"""In a class of up to this many rows, the prior stands in for a feature that was never observed."""


class _Prior(Named):
    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in vars(self).items()}
        given = (f"{name}={text}" for name, text in shown.items() if text not in ("None", "'auto'"))
        return f"{type(self).__name__}({', '.join(given)})"


@dataclass(frozen=True, repr=False)
class LKJPrior(_Prior):
    """An LKJ prior on the correlations, with priors on the sds and normal class means (eq. 5, 6).

    Whatever is left as None is scaled to the training sample. A value for each feature may be one
    number, a sequence in column order, or a mapping by column name. A value for each class and
    feature may also be a (classes, features) array, or a frame indexed by label.

    Parameters
    ----------
    eta : float, optional
        1 is uniform over correlation matrices, and larger values favour weaker correlations.
        The default is at least 2, and rises to half the number of features as rows become scarce.
    mean : value for each class and feature, optional
        Where the class means are expected. It needs ``mean_scale``. By default they scatter about
        a common centre that is left to the data.
    mean_scale : value for each feature (or, with ``mean``, each class and feature), optional
        The prior sd of a class mean about ``mean``, or about the common centre. By default it is
        learned, as one multiple of every feature's total sd.
    sd_scale : value for each feature, optional
        The scale of the half-normal prior on the within-class sd; by default 2.5 sample sds.
    sd_dist : PyMC distribution, optional
        Replaces the half-normal, as in ``pm.LogNormal.dist(0, 1)``. It is scalar or has one entry
        for each feature, and needs NUTS.
    axes : {"auto", "principal", "features"}
        Whose correlations are LKJ. ``"features"`` is the textbook prior, which misleads on strongly
        correlated columns. ``"auto"`` takes it if you state ``eta``, ``sd_scale`` or ``sd_dist``,
        or if the rows exceed the classes by under 7; otherwise the table's principal axes.

    References
    ----------
    Lewandowski, Kurowicka and Joe (2009), "Generating random correlation matrices based on vines
    and extended onion method", Journal of Multivariate Analysis 100(9).

    Examples
    --------
    >>> textbook = bl.BayesianLDA(parameter_prior=bl.LKJPrior(axes="features")).fit(X, y)
    >>> textbook.parameter_prior_
    LKJPrior(eta=2.0, axes='features')
    """

    kind = "LKJPrior"

    eta: float | None = None
    mean: Any = None
    mean_scale: Any = None
    sd_scale: Any = None
    sd_dist: Any = None
    axes: Literal["auto", "principal", "features"] = "auto"

    def __post_init__(self) -> None:
        _check_positive(self.eta, "eta")
        check_choice("axes", self.axes, ("auto", "principal", "features"))
        if self.axes == "principal" and not (self.sd_scale is None and self.sd_dist is None):
            raise ValueError("sd_scale and sd_dist are for your own columns: use axes='features'.")
        if self.mean is not None and self.mean_scale is None:
            raise ValueError("mean needs mean_scale, which says how sure of it you are.")
        if self.sd_scale is not None and self.sd_dist is not None:
            raise ValueError("Give sd_scale or sd_dist, not both: sd_dist replaces that prior.")


@dataclass(frozen=True, repr=False)
class InverseWishartPrior(_Prior):
    """The conjugate prior, for thousands of features. Its draws are exact (eq. 11, 12).

    Parameters
    ----------
    strength : float, optional
        How many rows' worth of belief shrinks the covariance towards its diagonal. The default
        is chosen from the data, and is tiny where columns are nearly combinations of others.

    Examples
    --------
    >>> bl.BayesianLDA(parameter_prior=bl.InverseWishartPrior()).fit(X, y).sampler_
    'exact'
    """

    kind = "InverseWishartPrior"

    strength: float | None = None

    def __post_init__(self) -> None:
        _check_positive(self.strength, "strength")


type ParameterPrior = LKJPrior | InverseWishartPrior


def check_classes(n_classes: int, n_features: int) -> None:
    if n_classes * n_features > MAX_MEANS or n_classes > MAX_CLASSES:
        raise ValueError(
            f"With {n_classes:,} classes, classes x features is {n_classes * n_features:,}; a "
            f"posterior's limits are {MAX_CLASSES} and {MAX_MEANS:,}. Use "
            "PluginLDA(shrinkage='auto')."
        )


def check_class_covariances(n_classes: int, n_features: int) -> None:
    if n_classes * n_features**2 > MAX_CLASS_COVARIANCES:
        raise ValueError(
            f"{n_classes:,} covariances of {n_features:,} features have "
            f"{n_classes * n_features**2:,} entries, and a posterior's limit is "
            f"{MAX_CLASS_COVARIANCES:,}. Use BayesianLDA, or PluginQDA(shrinkage='auto')."
        )


def check_pooling(pooling: Any, also: str | None = None) -> None:
    """Refuse anything but a number from 0 to 1, or the word ``also``."""
    is_number = isinstance(pooling, Real) and not isinstance(pooling, bool)
    if not (0 <= float(pooling) <= 1 if is_number else also and str(pooling) == also):
        choices = f"{also!r} or " if also else ""
        raise ValueError(
            f"pooling must be {choices}from 0 (separate covariances) to 1 (a shared one); got "
            f"{pooling!r}."
        )


def _check_positive(value: float | None, name: str) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive number or None; got {value!r}.")
