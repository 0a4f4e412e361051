"""The training table as every fit sees it: informative columns, centred and scaled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lda.data.completion import complete, observed_moments
from bayes_lda.data.distributed import distributed_table, is_dask
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import tabulate
from bayes_lda.data.redundancy import informative_columns, rank, smallest_pivot
from bayes_lda.data.relations import Relations
from bayes_lda.data.table import Table
from bayes_lda.data.units import Units
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.support.arrays import Floats, Labels
from bayes_lda.support.printing import listing

MAX_FEATURES_WITH_GAPS = 300


@dataclass(frozen=True, eq=False)
class Training:
    """What a fit knows of its rows.

    Attributes
    ----------
    table : Table
        Of the kept columns, in standard units.
    units : Units
    moments : Moments
        The table's, completed by EM if cells were missing.
    observed_means : (classes, kept)
        From each column's own cells, in standard units. They identify the training rows.
    relations : Relations
        Give the ignored columns from the kept ones.
    """

    table: Table
    units: Units
    moments: Moments
    observed_means: Floats
    relations: Relations

    @property
    def classes(self) -> Labels:
        return self.table.classes

    @cached_property
    def names(self) -> list[str]:
        """Of the kept columns."""
        return [self.table.schema.names[j] for j in self.units.kept]

    @property
    def shares(self) -> Floats:
        return self.moments.counts / self.moments.n

    @cached_property
    def pivot(self) -> float:
        """Near 1 for independent features, and 0 for a singular scatter."""
        return smallest_pivot(self.moments.root)

    @cached_property
    def rank(self) -> int:
        return self.moments.n_features if self.pivot > 1e-4 else rank(self.moments.root)

    def read(self, X: Any) -> Floats:
        """Check X against the training columns, and return its values."""
        return self.relations.recover(self.table.schema.read(X))

    def user_steps(self, steps: Floats) -> Floats:
        """Turn steps in standard units (last axis) into steps in all the user's columns."""
        return self.relations.extend(self.units.pad(steps * self.units.scale))

    def user_points(self, points: Floats) -> Floats:
        """Turn points in standard units (last axis) into points in all the user's columns."""
        return self.relations.complete(self.units.pad(self.units.restore(points)))


def read_table(X: Any, y: Any, sample_weight: Any = None, from_rows: bool = False) -> Table:
    """Reduce rows to a table, in memory or on a Dask cluster."""
    return (distributed_table if is_dask(X) else tabulate)(X, y, sample_weight, from_rows)


def prepare(table: Table) -> Training:
    """Settle degenerate columns, complete the gaps, and standardise."""
    _check_sizes(table)
    kept, relations = informative_columns(table)
    selected = table
    if len(kept) < table.n_features:
        selected = relations.recover_table(table).select(kept)
    filled = complete(selected)
    scale = np.linalg.norm(filled.root, axis=0) / np.sqrt(filled.dof)
    units = Units(table.n_features, kept, filled.grand_mean, scale)
    standard = selected.rescale(units.centre, scale)
    moments = filled.rescale(units.centre, scale) if standard.has_gaps else standard.complete
    return Training(standard, units, moments, observed_moments(standard)[1], relations)


def _check_sizes(table: Table) -> None:
    n, n_classes = table.class_sizes.sum(), len(table.classes)
    if not n_classes:
        raise NotEnoughDataError("Every sample_weight is zero, so there are no rows to fit.")
    if n_classes == 1:
        raise NotEnoughDataError(
            f"y has only one class, {listing(table.classes)}; at least two are needed."
        )
    if n < n_classes + 1 - 1e-9:
        raise NotEnoughDataError(
            f"{n:g} rows in {n_classes} classes leave none to estimate the covariance: there must "
            "be more rows than classes. If you passed sample_weight, it counts rows."
        )
    if table.has_gaps and table.n_features > MAX_FEATURES_WITH_GAPS:
        raise ValueError(
            f"Fitting with missing cells is limited to {MAX_FEATURES_WITH_GAPS} features, and X "
            f"has {table.n_features}. Impute first, as with sklearn.impute.SimpleImputer."
        )
