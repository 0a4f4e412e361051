"""What a file holds: JSON for settings and names, and named arrays. There is no pickle in it.

The names below are the format. Changing one needs a new ``FORMAT_VERSION`` and a migration.
Format 3 only adds to format 2, so one reader serves both.
"""

import json
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from bayes_lda.data.completion import complete
from bayes_lda.data.table import Table
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.estimators.file import format_1
from bayes_lda.estimators.file.container import UNREADABLE, damaged, open_tree, write_tree
from bayes_lda.estimators.file.settings import decode, encode_each
from bayes_lda.estimators.file.tables import (
    class_arrays,
    describe,
    moment_arrays,
    restore_table,
    restore_training,
    training_arrays,
)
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
        "training": training_arrays(training),
    }
    if fit.reads_class_moments:
        with suppress(NotEnoughDataError):  # typicality then does without them too
            by_class = [complete(part, training.names) for part in training.table.parts]
            groups["training"] |= class_arrays(by_class)
    contents = {
        "method": fit.method,
        "density": fit.draws.kind,
        "n_components": fit.n_components,
        "widening": estimate.widening,
        "extras": list(estimate.extras),
    }
    batches = None
    if fit.table is not None and not _needs_rows(fit.table, fit):
        groups["batches"] = moment_arrays(fit.table.complete)
        batches = describe(fit.table)
        if fit.table.parts:
            groups["batches"] |= class_arrays([part.complete for part in fit.table.parts])
    document = encode_each(contents) | {
        "estimator": kind,
        "parameters": encode_each(parameters),
        "chosen": encode_each(estimate.chosen),
        "training": describe(training.table),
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
    training = restore_training(groups["training"], contents["training"])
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
    table = contents["batches"] and restore_table(
        groups["batches"], contents["batches"], estimate.widening
    )
    method = contents["method"]
    n_components = contents["n_components"]
    fit = Fit(table, training, method, estimate, n_components)
    return KINDS[contents["estimator"]](**contents["parameters"]).hold(fit)
