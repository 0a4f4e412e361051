"""A table and its training form, as a file holds them. These names are part of the format."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.relations import Relations
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.sample import RowSample
from bayes_lda.data.schema import Schema
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
from bayes_lda.data.weights import WeightSums
from bayes_lda.draws.base import Variables
from bayes_lda.estimators.file.settings import encode_each


def moment_arrays(moments: Moments) -> Variables:
    return {
        "counts": (("class",), moments.counts),
        "means": (("class", "feature"), moments.means),
        "scatter_root": (("root_row", "feature"), moments.root),
    }


def class_arrays(by_class: list[Moments]) -> Variables:
    roots = [own.root for own in by_class]
    return {
        "class_means": (("class", "feature"), np.vstack([own.means for own in by_class])),
        "class_roots": (("class_root_row", "feature"), np.vstack(roots)),
        "class_root_rows": (("class",), np.array([len(root) for root in roots])),
    }


def describe(table: Table) -> dict[str, Any]:
    schema, weights = table.schema, table.weights
    description = {
        "columns": schema.columns,
        "naming": schema.naming,
        "rounding": schema.rounding,
        "levels": schema.levels,
        "drops_first": schema.drops_first,
        "ordered_labels": schema.ordered_labels,
        "classes": table.classes,
        "expected_classes": table.expected,
        "weights": [weights.rows, weights.total, weights.squares, weights.whole],
    }
    return encode_each(description)


def training_arrays(training: Training) -> Variables:
    units, relations = training.units, training.relations
    return moment_arrays(training.moments) | {
        "observed_means": (("class", "feature"), training.observed_means),
        "kept": (("feature",), units.kept),
        "centre": (("feature",), units.centre),
        "scale": (("feature",), units.scale),
        "relation_weights": (("relation", "column"), relations.weights),
        "relation_totals": (("relation",), relations.totals),
        "determined": (("relation",), relations.determined),
        "constant": (("constant_column",), relations.constant),
        "stand_ins": (("column",), relations.stand_ins),
        "gap_covariance": (("gap", "gap_bis"), training.gap_covariance),
    }


def restore_table(
    arrays: dict[str, np.ndarray], described: dict[str, Any], widening: float = 1
) -> Table:
    names = ("columns", "naming", "rounding", "levels", "drops_first", "ordered_labels")
    moments = Moments(arrays["counts"], arrays["means"], arrays["scatter_root"])
    table = Table(
        schema=Schema(*(described[name] for name in names)),
        classes=described["classes"],
        complete=moments,
        incomplete=ScaledRows.none(*moments.means.shape),
        weights=WeightSums(*described["weights"]),
        sample=RowSample.none(moments.n_features, earlier=moments.n * widening**2),
        expected=described["expected_classes"],
    )
    return replace(table, parts=_parts(table, arrays)) if "class_roots" in arrays else table


def restore_training(arrays: dict[str, np.ndarray], described: dict[str, Any]) -> Training:
    table = restore_table(arrays, described)
    units = Units(len(arrays["stand_ins"]), arrays["kept"], arrays["centre"], arrays["scale"])
    names = ("relation_weights", "relation_totals", "determined", "constant", "stand_ins")
    relations = Relations(*(arrays[name] for name in names))
    observed_means = arrays["observed_means"]
    gap_covariance = arrays["gap_covariance"]
    return Training(table, units, table.complete, observed_means, relations, gap_covariance)


def _parts(table: Table, arrays: dict[str, np.ndarray]) -> tuple[Table, ...]:
    """Each class's own table, from ``class_arrays``."""
    moments, p = table.complete, table.n_features
    roots = np.split(arrays["class_roots"], arrays["class_root_rows"].cumsum()[:-1])
    means = arrays.get("class_means", moments.means)  # they differ only if cells were missing
    blank = replace(table, incomplete=ScaledRows.none(1, p), sample=RowSample.none(p))
    return tuple(
        replace(
            blank,
            classes=table.classes[[k]],
            complete=Moments(moments.counts[[k]], means[[k]], root),
        )
        for k, root in enumerate(roots)
    )
