"""What a file holds: JSON for settings and names, and named arrays. There is no pickle in it.

The names below are the format. Changing one needs a new ``FORMAT_VERSION`` and a migration.
"""

import json
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import numpy as np

from bayes_lda.data.moments import Moments
from bayes_lda.data.relations import Relations
from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.schema import Schema
from bayes_lda.data.table import Table
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Variables
from bayes_lda.estimators.file import format_1
from bayes_lda.estimators.file.container import UNREADABLE, damaged, open_tree, write_tree
from bayes_lda.estimators.file.settings import decode, encode_each
from bayes_lda.estimators.fit import Fit
from bayes_lda.estimators.idata import to_idata
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.method import Estimate
from bayes_lda.support.kinds import KINDS

FORMAT_VERSION = 2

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
        "classes": training.classes,
    }
    # Incomplete rows are individual records, not summaries, so they stay out of the file.
    if fit.table is not None and not fit.table.has_gaps:
        groups["batches"] = _moment_arrays(fit.table.complete)
        contents["batch_classes"] = fit.table.classes
    document = encode_each(contents) | {
        "estimator": kind,
        "parameters": encode_each(parameters),
        "chosen": encode_each(estimate.chosen),
        "columns": encode_each(asdict(training.table.schema)),
        "diagnostics": estimate.diagnostics and encode_each(asdict(estimate.diagnostics)),
    }
    tree = to_idata(estimate, training)
    tree.attrs = {_VERSION: FORMAT_VERSION, _CONTENTS: json.dumps(document, allow_nan=False)}
    for name, arrays in groups.items():
        tree[name] = xr.Dataset(arrays)
    write_tree(path, tree)


def load(path: str | PathLike[str]) -> Any:
    """Return the estimator that ``save`` wrote. It predicts the same to the bit, without PyMC."""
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
            return _estimator(decode(document), _arrays(tree))
        except UNREADABLE as error:
            raise damaged(path, error) from error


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
    schema = Schema(**contents["columns"])
    training = _training(groups["training"], schema, contents["classes"])
    arrays = groups["posterior"] | groups.get("posterior_thinned", {}) | groups["density"]
    estimate = Estimate(
        draws=KINDS[contents["density"]].restore(training.units, arrays),
        chosen=contents["chosen"],
        diagnostics=contents["diagnostics"] and Diagnostics(**contents["diagnostics"]),
        stats=groups.get("sample_stats", {}),
    )
    fit = Fit(None, training, contents["method"], estimate, contents["n_components"])
    if "batches" in groups:
        fit = replace(fit, table=_table(groups["batches"], schema, contents["batch_classes"]))
    return KINDS[contents["estimator"]](**contents["parameters"]).hold(fit)


def _moment_arrays(moments: Moments) -> Variables:
    return {
        "counts": (("class",), moments.counts),
        "means": (("class", "feature"), moments.means),
        "scatter_root": (("root_row", "feature"), moments.root),
    }


def _table(arrays: dict[str, np.ndarray], schema: Schema, classes: np.ndarray) -> Table:
    moments = Moments(arrays["counts"], arrays["means"], arrays["scatter_root"])
    return Table(schema, classes, moments, ScaledRows.none(*moments.means.shape))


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
        "constants": (("column",), relations.constants),
    }


def _training(arrays: dict[str, np.ndarray], schema: Schema, classes: np.ndarray) -> Training:
    table = _table(arrays, schema, classes)
    units = Units(len(arrays["constants"]), arrays["kept"], arrays["centre"], arrays["scale"])
    names = ("relation_weights", "relation_totals", "determined", "constants")
    relations = Relations(*(arrays[name] for name in names))
    return Training(table, units, table.complete, arrays["observed_means"], relations)
