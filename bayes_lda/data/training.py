"""The training table as every fit sees it: informative columns, centred and scaled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lda.arrays import Floats, Indices, Labels
from bayes_lda.data.columns import informative_columns, rank, smallest_pivot
from bayes_lda.data.completion import complete, observed_moments
from bayes_lda.data.distributed import distributed_moments, is_dask
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import class_moments
from bayes_lda.data.relations import Relations
from bayes_lda.data.validation import NotEnoughDataError, column_names, display_names
from bayes_lda.printing import listing

MAX_FEATURES_WITH_GAPS = 300


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map ``(x[kept] - centre) / scale`` from the user's columns to standard units.

    The centre is the grand mean, and the scale the pooled within-class sd.
    """

    names: list[str]
    kept: Indices
    centre: Floats
    scale: Floats

    @property
    def kept_names(self) -> list[str]:
        return [self.names[j] for j in self.kept]

    def standardise(self, X: Floats) -> Floats:
        return (X[:, self.kept] - self.centre) / self.scale

    def widen(self, values: Floats) -> Floats:
        """Give the last axis a zero for each ignored column."""
        wide = np.zeros((*values.shape[:-1], len(self.names)))
        wide[..., self.kept] = values
        return wide


@dataclass(frozen=True, eq=False)
class Training:
    """What a fit knows of its rows.

    Attributes
    ----------
    scaling : Scaling
    moments : Moments
        Of the kept columns in standard units, completed by EM if cells were missing.
    observed_means : (classes, kept)
        From each column's own cells, in standard units. They identify the training rows.
    relations : Relations
    ignored_centre : (ignored,)
    ignored_slopes : (kept, ignored)
        Give each ignored column, in the user's units, from a row in standard units.
    """

    scaling: Scaling
    moments: Moments
    observed_means: Floats
    relations: Relations
    ignored_centre: Floats
    ignored_slopes: Floats

    @property
    def classes(self) -> Labels:
        return self.moments.classes

    @property
    def shares(self) -> Floats:
        return self.moments.counts / self.moments.n

    @cached_property
    def total_sds(self) -> Floats:
        """Each feature's sd over all classes, in standard units."""
        between = np.square(self.moments.between_root).sum(axis=0)
        return np.sqrt((self.moments.dof + between) / (self.moments.n - 1))

    @cached_property
    def pivot(self) -> float:
        """Near 1 for independent features, and 0 for a singular scatter."""
        return smallest_pivot(self.moments.root)

    @cached_property
    def rank(self) -> int:
        return self.moments.n_features if self.pivot > 1e-4 else rank(self.moments.root)

    def user_steps(self, steps: Floats) -> Floats:
        """Turn steps in standard units (last axis) into steps in all the user's columns."""
        wide = self.scaling.widen(steps * self.scaling.scale)
        wide[..., self._ignored] = steps @ self.ignored_slopes
        return wide

    def user_points(self, points: Floats) -> Floats:
        """Turn points in standard units (last axis) into points in all the user's columns."""
        centre = self.scaling.widen(self.scaling.centre)
        centre[self._ignored] = self.ignored_centre
        return centre + self.user_steps(points)

    @property
    def _ignored(self) -> Indices:
        return np.delete(np.arange(len(self.scaling.names)), self.scaling.kept)


def read(X: Any, y: Any, sample_weight: Any, from_rows: bool = False) -> tuple[Moments, list[str]]:
    """Return the moments and column names of a table, in memory or on a Dask cluster."""
    moments = (distributed_moments if is_dask(X) else class_moments)(X, y, sample_weight, from_rows)
    return moments, display_names(column_names(X), moments.n_features)


def prepare(moments: Moments, names: list[str]) -> tuple[Training, Moments]:
    """Settle degenerate columns and standardise.

    Returns the training record, and the moments in its standard units with their gaps still open.
    """
    _check_sizes(moments)
    kept, relations = informative_columns(moments, names)
    moments = relations.recover_moments(moments)
    selected = moments.select(kept)
    filled = complete(selected)
    scale = np.linalg.norm(filled.root, axis=0) / np.sqrt(filled.dof)
    scaling = Scaling(names, kept, filled.grand_mean, scale)
    standard = filled.rescale(scaling.centre, scale)
    observed = standard if filled is selected else selected.rescale(scaling.centre, scale)
    ignored = _ignored_columns(moments, scaling)
    return Training(scaling, standard, observed_moments(observed)[1], relations, *ignored), observed


def _check_sizes(moments: Moments) -> None:
    n, n_classes = moments.class_sizes.sum(), len(moments.classes)
    if not n_classes:
        raise NotEnoughDataError("Every sample_weight is zero, so there are no rows to fit.")
    if n_classes == 1:
        raise NotEnoughDataError(
            f"y has only one class, {listing(moments.classes)}; at least two are needed."
        )
    if n < n_classes + 1 - 1e-9:
        raise NotEnoughDataError(
            f"{n:g} rows in {n_classes} classes leave none to estimate the covariance: there must "
            "be more rows than classes. If you passed sample_weight, it counts rows."
        )
    if len(moments.gaps) and moments.n_features > MAX_FEATURES_WITH_GAPS:
        raise ValueError(
            f"Fitting with missing cells is limited to {MAX_FEATURES_WITH_GAPS} features, and X "
            f"has {moments.n_features}. Impute first, as with sklearn.impute.SimpleImputer."
        )


def _ignored_columns(moments: Moments, scaling: Scaling) -> tuple[Floats, Floats]:
    ignored = np.delete(np.arange(moments.n_features), scaling.kept)
    if not len(ignored):
        return np.empty(0), np.empty((len(scaling.kept), 0))
    filled = complete(moments, rough=True)
    total = np.vstack([filled.root, filled.between_root])
    slopes = np.linalg.lstsq(total[:, scaling.kept] / scaling.scale, total[:, ignored], rcond=1e-9)
    return filled.grand_mean[ignored], slopes[0]
