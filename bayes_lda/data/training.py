"""The training table as every fit sees it: informative columns, centred and scaled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lda.data.columns import informative_columns, settle_levels
from bayes_lda.data.completion import complete, is_wide
from bayes_lda.data.containers import as_matrix, check_aligned, is_dask
from bayes_lda.data.distributed import distributed_table, paired
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import MOMENTS_ONLY, Needs, table_of, tabulate
from bayes_lda.data.redundancy import DEPENDENT, rank, smallest_pivot
from bayes_lda.data.relations import Relations
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.sample import RowSample
from bayes_lda.data.schema import Schema
from bayes_lda.data.table import Table
from bayes_lda.data.units import Units
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.support.arrays import Floats, Indices, Labels, symmetric_inverse
from bayes_lda.support.printing import listing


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
    gap_covariance : (kept, kept), or (0, 0)
        The covariance of a row's missing cells given its others, averaged over the rows. It is
        empty with no gaps, and a single NaN where it is unknown.
    """

    table: Table
    units: Units
    moments: Moments
    observed_means: Floats
    relations: Relations
    gap_covariance: Floats

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def classes(self) -> Labels:
        return self.table.classes

    @cached_property
    def names(self) -> list[str]:
        """Of the kept columns."""
        return [self.schema.names[j] for j in self.units.kept]

    @property
    def shares(self) -> Floats:
        return self.moments.counts / self.moments.n

    @cached_property
    def pivot(self) -> float:
        """Near 1 for independent features, and 0 for a singular scatter."""
        return smallest_pivot(self.moments.root)

    @cached_property
    def rank(self) -> int:
        p = self.moments.n_features
        whole = self.pivot > DEPENDENT and min(self.table.weights.rows, self.moments.n) > 2 * p
        return p if whole or self.pivot > 1e-4 else rank(self.moments.root)

    @cached_property
    def rows(self) -> RowSample:
        """The table's sample, in class order and with what relations settle.

        Where weights are counts, equal rows are joined. A sampling weight stays with its own row.
        """
        sample = self.table.sample
        if not len(sample.codes):
            return sample
        recovered = replace(sample, values=self.relations.recover(sample.values))
        return recovered.in_order(self.units.kept, join=self.table.weights.whole)

    def class_rows(self, unreduced: bool) -> list[ScaledRows]:
        """For each class, its rows in standard units: as they came, or as few as say the same."""
        if not unreduced:
            return [part.as_rows() for part in self.table.parts]
        rows = self.rows
        roots = np.sqrt(rows.totals)[:, None]
        scaled = ScaledRows(roots, roots * self.units.standardise(rows.values), rows.totals)
        return [scaled[rows.codes == k] for k in range(len(self.classes))]

    def table_of(self, X: Floats, codes: Indices, counts: Floats, needs: Needs) -> Table:
        """The table of some variation on the training rows, each worth ``counts`` rows."""
        table = table_of(X, codes, counts, self.schema, self.classes, needs)
        return replace(table, weights=replace(table.weights, squares=table.weights.total))

    def read(self, X: Any) -> Floats:
        """Check X against the training columns, and return its values."""
        return self.relations.recover(self.schema.read(X))

    def user_steps(self, steps: Floats) -> Floats:
        """Turn steps in standard units (last axis) into steps in all the user's columns."""
        return self.relations.extend(self.units.pad(steps * self.units.scale))

    def user_points(self, points: Floats) -> Floats:
        """Turn points in standard units (last axis) into points in all the user's columns."""
        return self.relations.complete(self.units.as_rows(points))


def read_table(X: Any, y: Any, sample_weight: Any = None, needs: Needs = MOMENTS_ONLY) -> Table:
    """Reduce rows to a table, in memory or on a Dask cluster."""
    if is_dask(X):
        check_aligned(X=X, y=y, sample_weight=sample_weight)  # xarray keeps its index in memory
        return distributed_table(as_matrix(X), y, sample_weight, needs)
    return tabulate(*paired(X, y, sample_weight), needs)


def prepare(table: Table, small_class: float = 0) -> Training:
    """Settle weights, levels and degenerate columns, complete the gaps, and standardise.

    A feature may go unobserved in a class of up to ``small_class`` rows.
    """
    _check_sizes(table)
    table = settle_levels(table.in_rows())
    kept, relations = informative_columns(table, small_class)
    selected = table
    if len(kept) < table.n_features:
        selected = relations.recover_table(table).select(kept)
    filled = complete(selected, [table.schema.names[j] for j in kept])
    scale = np.linalg.norm(filled.root, axis=0) / np.sqrt(filled.dof)
    units = Units(table.n_features, kept, filled.grand_mean, scale)
    standard = selected.rescale(units.centre, scale)
    if not standard.has_gaps:
        moments = standard.complete
        return Training(standard, units, moments, moments.means, relations, np.empty((0, 0)))
    moments = filled.rescale(units.centre, scale)
    gap_covariance = _gap_covariance(standard, moments)
    return Training(standard, units, moments, standard.observed[1], relations, gap_covariance)


def _gap_covariance(table: Table, moments: Moments) -> Floats:
    if is_wide(table) or smallest_pivot(moments.root) < DEPENDENT:
        return np.full((1, 1), np.nan)
    precision = symmetric_inverse(moments.root.T @ moments.root / moments.n)
    return table.incomplete.conditional_scatter(precision) / moments.n


def _check_sizes(table: Table) -> None:
    n_classes = len(table.classes)
    if not n_classes:
        raise NotEnoughDataError("Every sample_weight is zero, so there are no rows to fit.")
    if n_classes == 1:
        raise NotEnoughDataError(
            f"y has only one class, {listing(table.classes)}; at least two are needed."
        )
    n = table.weights.total if table.weights.whole else table.weights.rows
    if n <= n_classes:
        raise NotEnoughDataError(
            f"{n:g} rows in {n_classes} classes leave none to estimate the covariance: there must "
            "be more rows than classes."
        )
