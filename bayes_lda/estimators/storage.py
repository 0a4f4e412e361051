"""The saved file: one versioned NetCDF file of arrays and JSON, with no pickle in it.

``docs/limits.md`` describes the format. Field names of the stored records are part of it:
renaming one needs a new ``FORMAT_VERSION`` and a migration in ``read``.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.covariance import CovarianceDraws, FactoredCovariance, InverseWishartLaw
from bayes_lda.data.gaps import Gaps
from bayes_lda.data.moments import Moments
from bayes_lda.data.relations import Relations
from bayes_lda.data.training import Scaling, Training
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.inference.posterior import Posterior
from bayes_lda.inference.priors import InverseWishartPrior, LKJPrior
from bayes_lda.rules import Rules

FORMAT_VERSION = 1

_VERSION, _CONTENTS, _ARRAYS = "bayes_lda_format", "bayes_lda_contents", "bayes_lda"

# Loading builds these records and nothing else, so a file cannot run code.
_RECORDS: dict[str, Any] = {
    record.__name__: record
    for record in (
        *(Gaps, Moments, Relations, Scaling, Training, Rules),
        *(FactoredCovariance, CovarianceDraws, InverseWishartLaw),
        *(LKJPrior, InverseWishartPrior, Posterior, Diagnostics),
    )
}


def write(
    path: str | os.PathLike[str],
    estimator: str,
    settings: dict[str, Any],
    state: dict[str, Any],
    groups: dict[str, Any],
) -> None:
    """Write an estimator's settings and fitted state, beside the ``groups`` that ArviZ reads."""
    import xarray as xr

    state = {key: value for key, value in state.items() if key != "idata_"}
    if state["_moments"] is not None and len(state["_moments"].gaps):
        state["_moments"] = None  # incomplete rows are individual records, not summaries
    if isinstance(settings.get("random_state"), np.random.Generator | np.random.RandomState):
        settings = settings | {"random_state": state["seed_"]}
    arrays: dict[str, np.ndarray] = {}
    contents = {"estimator": estimator, "settings": settings, "state": state}
    attrs = {_VERSION: FORMAT_VERSION, _CONTENTS: json.dumps(_encode(contents, "", arrays))}
    variables = {
        name: ([f"{name}_{axis}" for axis in range(values.ndim)], values)
        for name, values in arrays.items()
    }
    tree = xr.DataTree.from_dict(
        groups | {"/": xr.Dataset(attrs=attrs), _ARRAYS: xr.Dataset(variables)}
    )

    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {target.name}: there is no folder {target.parent}.")
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
        draft = Path(folder, "draft.nc")
        tree.to_netcdf(draft, engine="h5netcdf", encoding=_checksums(tree))
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def read(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Return the estimator's name, its settings and its fitted state."""
    import xarray as xr

    with Path(path).open("rb") as file:
        try:
            with xr.open_datatree(file, engine="h5netcdf", phony_dims="sort") as tree:
                version = int(tree.attrs.get(_VERSION, 0))
                if version == FORMAT_VERSION:
                    contents = _decode(json.loads(tree.attrs[_CONTENTS]), tree[_ARRAYS])
                    return contents["estimator"], contents["settings"], contents["state"]
        except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(
                f"{path} is truncated, damaged or not a bayes_lda file ({error})."
            ) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer bayes_lda; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade bayes_lda."
        )
    raise ValueError(f"{path} is a NetCDF file, but not one that bayes_lda saved.")


def _checksums(tree: Any) -> dict[str, Any]:
    stored = tree[_ARRAYS].data_vars
    return {f"/{_ARRAYS}": {name: {"fletcher32": True} for name in stored if stored[name].size}}


def _encode(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """Turn ``value`` into JSON, moving numeric arrays into ``arrays`` under their ``place``."""

    def inner(part: Any, key: Any) -> Any:
        return _encode(part, f"{place}.{key}".lstrip("."), arrays)

    if isinstance(value, LKJPrior) and value.sd_dist is not None:
        value = replace(value, sd_dist=_describe(value.sd_dist))
    if is_dataclass(value):
        parts = {
            field.name: inner(getattr(value, field.name), field.name) for field in fields(value)
        }
        return {"record": type(value).__name__, "fields": parts}
    if isinstance(value, pd.DataFrame):
        return {"frame": inner(value.to_dict("split"), "frame")}
    if isinstance(value, Mapping | pd.Series):
        pairs = enumerate(value.items())
        names = ((key if str(key).isidentifier() else i, key, part) for i, (key, part) in pairs)
        return {"mapping": [[inner(key, name), inner(part, name)] for name, key, part in names]}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fiub" or not value.ndim:
            return {"values": inner(value.tolist(), "values"), "dtype": value.dtype.str}
        arrays[place] = value
        return {"array": place}
    if isinstance(value, list | tuple):
        items = [inner(part, i) for i, part in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    value = value.item() if isinstance(value, np.generic) else value
    if not (value is None or isinstance(value, str | int | float)):
        raise ValueError(
            f"Cannot save {value!r}: labels and settings must be text, numbers or booleans. For "
            "labels, fit on y.astype(str)."
        )
    return value


def _decode(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [_decode(part, arrays) for part in value]
        case {"record": name, "fields": parts}:
            return _RECORDS[name](**{key: _decode(part, arrays) for key, part in parts.items()})
        case {"frame": parts}:
            return pd.DataFrame(**_decode(parts, arrays))
        case {"mapping": pairs}:
            return dict(_decode(pairs, arrays))
        case {"values": items, "dtype": dtype}:
            return np.array(items, dtype=dtype)
        case {"array": name}:
            return np.array(arrays[name].values)
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
    return value


def _describe(sd_dist: Any) -> str:
    return sd_dist if isinstance(sd_dist, str) else f"PyMC {sd_dist.owner.op.name} distribution"
