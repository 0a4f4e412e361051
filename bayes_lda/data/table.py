"""All that a fit reads of the data. Tables merge exactly, so rows may come in any pieces."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows, check_classes_with_gaps
from bayes_lda.data.sample import RowSample
from bayes_lda.data.schema import Schema
from bayes_lda.data.weights import WeightSums
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing


@dataclass(frozen=True, eq=False)
class Table:
    """The moments of the complete rows, beside the incomplete rows.

    Attributes
    ----------
    schema : Schema
    classes : (classes,)
        Sorted labels.
    complete : Moments
    incomplete : ScaledRows
    weights : WeightSums
    sample : RowSample
        Empty unless the method asks for it. It and the schema keep every feature as it was read,
        whatever is selected or rescaled.
    expected : array of labels, or None
        The classes that the user said would come.
    parts : tuple of Table
        One for each class's own rows, if the method asks for them.
    """

    schema: Schema
    classes: Labels
    complete: Moments
    incomplete: ScaledRows
    weights: WeightSums
    sample: RowSample
    expected: Labels | None = None
    parts: tuple["Table", ...] = ()

    @property
    def n_features(self) -> int:
        return self.complete.n_features

    @property
    def all_classes(self) -> Labels:
        return self.classes if self.expected is None else np.union1d(self.classes, self.expected)

    @property
    def has_gaps(self) -> bool:
        return len(self.incomplete) > 0

    @cached_property
    def class_sizes(self) -> Floats:
        """The weight of each class, in complete rows or not."""
        if not self.has_gaps:
            return self.complete.counts
        sizes = self.complete.counts + np.square(self.incomplete.design).sum(axis=0)
        # Rotation leaves rounding error in what should be whole counts.
        return sizes.round() if self.weights.whole else sizes

    @cached_property
    def observed(self) -> tuple[Floats, Floats, Floats]:
        """Counts and means (classes, features) and within-class sds, from each column's own cells.

        A class in which a column is never seen takes the column's overall mean.
        """
        moments = self.complete
        if not self.has_gaps:
            counts = np.broadcast_to(moments.counts[:, None], moments.means.shape)
            return counts, moments.means, np.linalg.norm(moments.root, axis=0) / np.sqrt(moments.n)
        rows = self.as_rows()
        seen, values = ~rows.missing, np.nan_to_num(rows.values)
        counts = np.square(rows.design).T @ seen
        totals = rows.design.T @ values
        counts[counts < 1e-14 * self.class_sizes.sum()] = 0
        column_counts = np.where(counts.any(axis=0), counts.sum(axis=0), 1)
        overall = np.tile(totals.sum(axis=0) / column_counts, (len(counts), 1))
        means = np.divide(totals, counts, out=overall, where=counts > 0)
        residuals = (values - rows.design @ means) * seen
        return counts, means, np.linalg.norm(residuals, axis=0) / np.sqrt(column_counts)

    def as_rows(self) -> ScaledRows:
        """Everything, complete or not, as rows with the same likelihood."""
        return ScaledRows.stack([self.complete.as_rows(), self.incomplete])

    def merge(self, other: "Table") -> "Table":
        """The table of both sets of rows together."""
        if not (len(self.classes) and len(other.classes)):
            return self if len(self.classes) else other
        if isinstance(self.classes[0], str) != isinstance(other.classes[0], str):
            raise ValueError(
                f"Labels {listing(other.classes)} are of another type than the earlier "
                f"{listing(self.classes)}."
            )
        classes = np.union1d(self.classes, other.classes)
        schema = self.schema.merge(other.schema)
        if self.has_gaps or other.has_gaps:
            check_classes_with_gaps(len(classes))
        first, second = (table.recode(schema)._among(classes) for table in (self, other))
        return Table(
            schema,
            classes,
            first.complete.merge(second.complete),
            ScaledRows.stack([first.incomplete, second.incomplete]).reduced(),
            first.weights + second.weights,
            first.sample.merge(second.sample, first.class_sizes + second.class_sizes),
            parts=_merged_parts(first.parts, second.parts),
        )

    def recode(self, schema: Schema) -> "Table":
        """The table with another schema's dummies. A level that is new to it is zero throughout."""
        if not schema.levels:
            parts = tuple(replace(part, schema=schema) for part in self.parts)
            return replace(self, schema=schema, parts=parts)
        position = {feature: i for i, feature in enumerate(self.schema.features)}
        sibling = {column: i for (column, _), i in position.items()}
        for column in schema.levels.keys() - self.schema.levels.keys():
            if self.observed[0][:, sibling[column]].any():
                raise ValueError(
                    f"Column {schema.columns[column]!r} is numeric in some batches or partitions, "
                    "and text or categorical in others. Give it one type."
                )
        sources = [position.get(feature, sibling[feature[0]]) for feature in schema.features]
        known = np.array([feature in position for feature in schema.features])

        def moved(values: Floats) -> Floats:
            return values[:, sources] * known  # a missing cell stays NaN

        moments = self.complete
        return replace(
            self,
            schema=schema,
            complete=Moments(moments.counts, moved(moments.means), moved(moments.root)),
            incomplete=replace(self.incomplete, values=moved(self.incomplete.values)),
            sample=replace(self.sample, values=moved(self.sample.values)),
            parts=tuple(part.recode(schema) for part in self.parts),
        )

    def select(self, columns: Indices) -> "Table":
        """The table of some features. Rows that lacked only others become complete."""
        moments = self.complete
        complete = Moments(moments.counts, moments.means[:, columns], moments.root[:, columns])
        rows = replace(self.incomplete, values=self.incomplete.values[:, columns])
        lacking = rows.missing.any(axis=1)
        if not lacking.all():
            complete = complete.merge(Moments.of(rows[~lacking], self.weights.whole))
        parts = tuple(part.select(columns) for part in self.parts)
        return replace(self, complete=complete, incomplete=rows[lacking], parts=parts)

    def rescale(self, centre: Floats, scale: Floats) -> "Table":
        """The table of ``(x - centre) / scale``."""
        rows = self.incomplete
        if self.has_gaps:
            values = rows.values - rows.design.sum(axis=1, keepdims=True) * centre
            rows = replace(rows, values=values / scale)
        complete = self.complete.rescale(centre, scale)
        parts = tuple(part.rescale(centre, scale) for part in self.parts)
        return replace(self, complete=complete, incomplete=rows, parts=parts)

    def in_rows(self) -> "Table":
        """The table with sampling weights scaled to the number of rows that they are worth."""
        if self.weights.whole:
            return self
        return self._reweighted(self.weights.factor(len(self.classes)))

    def _reweighted(self, factor: float) -> "Table":
        moments = self.complete
        rows = self.incomplete
        root = np.sqrt(factor)
        return replace(
            self,
            complete=Moments(factor * moments.counts, moments.means, root * moments.root),
            incomplete=ScaledRows(root * rows.design, root * rows.values, factor * rows.counts),
            sample=self.sample.reweighted(factor),
            parts=tuple(replace(p._reweighted(factor), weights=self.weights) for p in self.parts),
        )

    def _among(self, classes: Labels) -> "Table":
        places = np.searchsorted(classes, self.classes)
        moments = self.complete
        rows = self.incomplete
        counts = np.zeros(len(classes))
        means = np.zeros((len(classes), self.n_features))
        design = np.zeros((len(rows), len(classes)))
        counts[places], means[places], design[:, places] = (
            moments.counts,
            moments.means,
            rows.design,
        )
        return replace(
            self,
            classes=classes,
            complete=Moments(counts, means, moments.root),
            incomplete=replace(rows, design=design),
            sample=replace(self.sample, codes=places[self.sample.codes]),
        )


def _merged_parts(first: tuple[Table, ...], second: tuple[Table, ...]) -> tuple[Table, ...]:
    if not (first and second):
        return ()
    by_label = {part.classes[0]: part for part in first}
    for part in second:
        label = part.classes[0]
        by_label[label] = by_label[label].merge(part) if label in by_label else part
    return tuple(by_label[label] for label in sorted(by_label))
