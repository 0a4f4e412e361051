"""What a file holds: JSON for settings and names, and named arrays. There is no pickle in it.

The names below are the format. Changing one needs a new ``FORMAT_VERSION`` and a migration.
Format 3 only adds to format 2, so one reader serves both.
"""

import json
from dataclasses import asdict, replace
from os import PathLike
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
from bayes_lda.estimators.file import format_1
from bayes_lda.estimators.file.container import UNREADABLE, damaged, open_tree, write_tree
from bayes_lda.estimators.file.settings import decode, encode_each
from bayes_lda.estimators.fit import Fit
from bayes_lda.estimators.idata import to_idata
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.method import Estimate
from bayes_lda.support.kinds import KINDS

FORMAT_VERSION = 3

_VERSION, _CONTENTS = "bayes_lda_format", "bayes_lda_contents"

type Groups = dict[str, dict[str, np.ndarray]]


def save(path: str | PathLike[str], kind: str, parameters: dict[str, Any], fit: Fit) -> None:
    import xarray as xr

    training, estimate = fit.training, fit.estimate
    if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
        parameters = parameters | {"random_state": fit.method.seed}
    constants = fit.draws.constants().items()
    groups = {
        "density": {name: value for name, value in constants if "sample" not in value[0]},
        "training": _training_arrays(training),
    }
    contents = {
        "method": fit.method,
        "density": fit.draws.kind,
        "n_components": fit.n_components,
        "widening": estimate.widening,
        "extras": list(estimate.extras),
    }
    batches = None
    if fit.table is not None and not _needs_rows(fit.table, fit):
        groups["batches"] = _moment_arrays(fit.table.complete)
        batches = _described(fit.table)
        if fit.table.parts:
            groups["batches"] |= _class_arrays(fit.table)
    document = encode_each(contents) | {
        "estimator": kind,
        "parameters": encode_each(parameters),
        "chosen": encode_each(estimate.chosen),
        "training": _described(training.table),
        "batches": batches,
        "diagnostics": estimate.diagnostics and encode_each(asdict(estimate.diagnostics)),
    }
    tree = to_idata(estimate, training)
    tree.attrs = {_VERSION: FORMAT_VERSION, _CONTENTS: json.dumps(document, allow_nan=False)}
    for name, arrays in groups.items():
        tree[name] = xr.Dataset(arrays)
    write_tree(path, tree)


def load(path: str | PathLike[str]) -> Any:
    """Return the estimator that ``save`` wrote. It predicts the same to the bit, without PyMC.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    An estimator of the type that was saved

    Examples
    --------
    >>> fit.save("iris.nc")
    >>> bl.load("iris.nc").score(X, y)
    0.98
    """
    tree, checked = open_tree(path)
    with tree:
        version = int(tree.attrs.get(_VERSION, 0))
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {version}, from a newer bayes_lda; this one reads up "
                f"to {FORMAT_VERSION}. Upgrade bayes_lda."
            )
        if version < 1:
            raise ValueError(f"{path} is a NetCDF file, but not one that bayes_lda saved.")
        if version > 1 and not checked:
            raise damaged(path, "its checksum is missing")
        try:
            document = json.loads(tree.attrs[_CONTENTS])
            if version == 1:
                return _estimator(*format_1.migrate(document, tree))
            return _with_extras(decode(document), tree)
        except UNREADABLE as error:
            raise damaged(path, error) from error


def _needs_rows(table: Table, fit: Fit) -> bool:
    """Whether further batches would. Rows are individual records, and stay out of the file."""
    # A posterior with class covariances reads them for its ties and its pooling.
    return (
        table.has_gaps or table.sample.keeps_all or (bool(table.parts) and fit.draws.is_posterior)
    )


def _with_extras(contents: dict[str, Any], tree: Any) -> Any:
    """Build the estimator, given the dimensions of any variables from the user's own model."""
    posterior = tree["posterior"]
    groups = _arrays(tree)
    dims = {name: posterior[name].dims[2:] for name in contents["extras"]}
    contents["extras"] = {name: (dims[name], groups["posterior"][name]) for name in dims}
    labelled = {dim for own in dims.values() for dim in own if dim in posterior.coords}
    contents["labels"] = {dim: posterior[dim].values for dim in labelled}
    return _estimator(contents, groups)


def _arrays(tree: Any) -> Groups:
    groups = {
        group: {name: array.values for name, array in node.data_vars.items()}
        for group, node in tree.children.items()
    }
    groups["posterior"] = {
        name: values.reshape(-1, *values.shape[2:]) for name, values in groups["posterior"].items()
    }
    return groups


def _estimator(contents: dict[str, Any], groups: Groups) -> Any:
    training = _training(groups["training"], contents["training"])
    arrays = groups["posterior"] | groups.get("posterior_thinned", {}) | groups["density"]
    estimate = Estimate(
        draws=KINDS[contents["density"]].restore(training.units, arrays),
        chosen=contents["chosen"],
        diagnostics=contents["diagnostics"] and Diagnostics(**contents["diagnostics"]),
        stats=groups.get("sample_stats", {}),
        extras=contents.get("extras", {}),
        labels=contents.get("labels", {}),
        widening=contents["widening"],
    )
    table = contents["batches"] and _table(
        groups["batches"], contents["batches"], estimate.widening
    )
    method = contents["method"]
    n_components = contents["n_components"]
    fit = Fit(table, training, method, estimate, n_components)
    return KINDS[contents["estimator"]](**contents["parameters"]).hold(fit)


def _moment_arrays(moments: Moments) -> Variables:
    return {
        "counts": (("class",), moments.counts),
        "means": (("class", "feature"), moments.means),
        "scatter_root": (("root_row", "feature"), moments.root),
    }


def _class_arrays(table: Table) -> Variables:
    roots = [part.complete.root for part in table.parts]
    return {
        "class_roots": (("class_root_row", "feature"), np.vstack(roots)),
        "class_root_rows": (("class",), np.array([len(root) for root in roots])),
    }


def _parts(table: Table, arrays: dict[str, np.ndarray]) -> tuple[Table, ...]:
    """Each class's own table, from ``_class_arrays``."""
    moments, p = table.complete, table.n_features
    roots = np.split(arrays["class_roots"], arrays["class_root_rows"].cumsum()[:-1])
    blank = replace(table, incomplete=ScaledRows.none(1, p), sample=RowSample.none(p))
    return tuple(
        replace(
            blank,
            classes=table.classes[[k]],
            complete=Moments(moments.counts[[k]], moments.means[[k]], root),
        )
        for k, root in enumerate(roots)
    )


def _described(table: Table) -> dict[str, Any]:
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


def _table(arrays: dict[str, np.ndarray], described: dict[str, Any], widening: float = 1) -> Table:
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


def _training_arrays(training: Training) -> Variables:
    units, relations = training.units, training.relations
    return _moment_arrays(training.moments) | {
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


def _training(arrays: dict[str, np.ndarray], described: dict[str, Any]) -> Training:
    table = _table(arrays, described)
    units = Units(len(arrays["stand_ins"]), arrays["kept"], arrays["centre"], arrays["scale"])
    names = ("relation_weights", "relation_totals", "determined", "constant", "stand_ins")
    relations = Relations(*(arrays[name] for name in names))
    observed_means = arrays["observed_means"]
    gap_covariance = arrays["gap_covariance"]
    return Training(table, units, table.complete, observed_means, relations, gap_covariance)
