"""All that a fit reads of the data. Tables merge exactly, so rows may come in any pieces."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.schema import Schema
from bayes_lda.support.arrays import Floats, Indices, Labels
from bayes_lda.support.printing import listing


@dataclass(frozen=True, eq=False)
class Table:
    """The moments of the complete rows, beside the incomplete rows.

    Attributes
    ----------
    schema : Schema
        Of the columns as they were read, whichever of them are selected since.
    classes : (classes,)
        Sorted labels.
    complete : Moments
    incomplete : ScaledRows
    """

    schema: Schema
    classes: Labels
    complete: Moments
    incomplete: ScaledRows

    @property
    def n_features(self) -> int:
        return self.complete.n_features

    @property
    def has_gaps(self) -> bool:
        return len(self.incomplete) > 0

    @cached_property
    def class_sizes(self) -> Floats:
        """Rows in each class, complete or not."""
        # Rotation leaves rounding error in what should be whole counts.
        return self.complete.counts + np.square(self.incomplete.design).sum(axis=0).round(6)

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
        first, second = self._among(classes), other._among(classes)
        incomplete = ScaledRows.stack([first.incomplete, second.incomplete]).reduced()
        schema = replace(self.schema, rounding=max(self.schema.rounding, other.schema.rounding))
        return Table(schema, classes, first.complete.merge(second.complete), incomplete)

    def _among(self, classes: Labels) -> "Table":
        place = (classes[:, None] == self.classes).astype(float)
        moments = self.complete
        complete = Moments(place @ moments.counts, place @ moments.means, moments.root)
        incomplete = replace(self.incomplete, design=self.incomplete.design @ place.T)
        return Table(self.schema, classes, complete, incomplete)

    def select(self, columns: Indices) -> "Table":
        """The table of some columns. Rows that lacked only other columns become complete."""
        moments = self.complete
        complete = Moments(moments.counts, moments.means[:, columns], moments.root[:, columns])
        rows = replace(self.incomplete, values=self.incomplete.values[:, columns])
        lacking = rows.missing.any(axis=1)
        if not lacking.all():
            complete = complete.merge(Moments.of(rows[~lacking]))
        return replace(self, complete=complete, incomplete=rows[lacking])

    def rescale(self, centre: Floats, scale: Floats) -> "Table":
        """The table of ``(x - centre) / scale``."""
        rows = self.incomplete
        values = (rows.values - rows.design.sum(axis=1, keepdims=True) * centre) / scale
        complete = self.complete.rescale(centre, scale)
        return replace(self, complete=complete, incomplete=replace(rows, values=values))
