"""A table and its scaled priors, as the named arrays that the PyMC graph reads."""

from dataclasses import replace

import numpy as np

from bayes_lda.data.rows import ScaledRows
from bayes_lda.data.training import Training
from bayes_lda.model.parts import Model
from bayes_lda.support.arrays import Floats, triangular_root

RAGGED = {"row_design", "row_values", "row_counts", "row_group", "group_observed", "group_class"}
"""The arrays whose first axis differs in length between tables of one shape."""


def model_data(training: Training, model: Model, complete: bool = True) -> dict[str, np.ndarray]:
    """All that differs between two tables of one shape, so that one compiled model serves.

    The ``complete`` rows are left out by a model that observes them itself.
    """
    means, covariance = model.means, model.covariance
    p = len(training.names)
    data: dict[str, np.ndarray] = {
        "basis": means.basis,
        "prior_location": means.location,
        "prior_scale": means.scale,
    }
    if model.stated.sd_dist is None:
        data |= {"variance_shape": covariance.shape, "variance_rate": covariance.rate}
    if p > 1:
        data["eta"] = np.array(covariance.eta)
    if means.on_axes:
        data["spread_rate"] = np.array(means.spread_rate)
    else:
        data["inverse_axes"] = covariance.inverse_axes
    if model.class_dof is not None:
        data["class_dof"] = np.array(model.class_dof)
    if model.ties is not None:
        data["tie_roots"] = model.tie_roots
    if complete and model.is_linear:
        moments = covariance.rotate(training.table.complete)
        data["counts"] = moments.counts
        data["class_means"] = moments.means
        data["scatter_root"] = triangular_root(moments.root, np.zeros((p, p)))
    return data | _row_data(training, model, complete)


def _row_data(training: Training, model: Model, complete: bool) -> dict[str, np.ndarray]:
    """The rows that no pooled moments stand for, in groups that have one covariance."""
    rows = training.table.incomplete
    owners = np.zeros(len(rows), dtype=int)
    if not model.is_linear:
        by_class = training.class_rows(unreduced=model.student)
        rows = ScaledRows.stack(by_class)
        codes = np.repeat(np.arange(len(by_class)), [len(own) for own in by_class])
        rows = replace(rows, design=rows.design * np.eye(len(by_class))[codes])
        wanted = complete | rows.missing.any(axis=1)
        rows, owners = rows[wanted], codes[wanted] * (model.class_dof is not None)
    if not len(rows):
        return {}
    keys, group = np.unique(np.column_stack([owners, ~rows.missing]), axis=0, return_inverse=True)
    data = {
        "row_design": rows.design,
        "row_values": np.nan_to_num(rows.values),
        "row_counts": rows.counts,
        "row_group": group,
    }
    if not rows.missing.any():
        return data | {"row_values": rows.values @ model.covariance.inverse_axes.T}
    data |= {"axes": model.covariance.axes, "group_observed": 1.0 * keys[:, 1:]}
    return data if model.class_dof is None else data | {"group_class": keys[:, 0]}


def class_scatters(training: Training, model: Model) -> Floats:
    """(classes, features, features): rough scatters on the prior's axes, to start NUTS from."""
    rows, moments = training.rows, training.moments
    residuals = np.nan_to_num(training.units.standardise(rows.values) - moments.means[rows.codes])
    residuals = np.sqrt(rows.totals)[:, None] * residuals @ model.covariance.inverse_axes.T
    by_class = [residuals[rows.codes == k] for k in range(len(moments.counts))]
    return np.array([own.T @ own for own in by_class]) + model.tie_roots @ model.tie_roots.mT
