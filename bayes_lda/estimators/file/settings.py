"""Settings and labels as strict JSON, with the containers that it lacks."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

from bayes_lda.support.kinds import KINDS, Named

_STEPS = {step.__name__: step for step in (PowerTransformer, StandardScaler)}


def parameters_of(estimator: Any) -> dict[str, Any]:
    """A subclass is saved as the estimator that it extends, with that one's parameters."""
    names = KINDS[estimator.kind]().get_params(deep=False)
    return {name: getattr(estimator, name) for name in names}


def encode(value: Any) -> Any:
    match value:
        case Named() if is_dataclass(value):
            settings = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"kind": value.kind, "settings": encode_each(settings)}
        case Named() if hasattr(value, "get_params"):  # a member of a stack
            return {"kind": value.kind, "settings": encode_each(parameters_of(value))}
        case Pipeline():
            return {"pipeline": encode(value.steps)}
        case PowerTransformer() | StandardScaler():
            return {"step": type(value).__name__, "settings": encode_each(value.get_params())}
        case np.random.Generator() | np.random.RandomState():  # a member's, which is never used
            return None
        case pd.DataFrame():
            return {"frame": encode_each(value.to_dict("split"))}
        case Mapping() | pd.Series():
            return {"mapping": [[encode(key), encode(part)] for key, part in value.items()]}
        case np.ndarray():
            return {"values": encode(value.tolist()), "dtype": value.dtype.str}
        case tuple():
            return {"tuple": [encode(part) for part in value]}
        case list() | range():
            return [encode(part) for part in value]
        case np.generic():
            return encode(value.item())
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | str() | int() | float():
            return value
        case _ if hasattr(value, "owner"):  # a PyMC distribution is code, so only its name is kept
            return f"PyMC {value.owner.op.name} distribution"
    raise ValueError(f"Cannot save {value!r}: settings must be text, numbers or booleans.")


def encode_each(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: encode(value) for name, value in values.items()}


def decode(value: Any) -> Any:
    match value:
        case list():
            return [decode(part) for part in value]
        case {"kind": kind, "settings": settings}:
            return KINDS[kind](**decode(settings))
        case {"pipeline": steps}:
            return Pipeline(decode(steps))
        case {"step": name, "settings": settings}:
            return _STEPS[name](**decode(settings))
        case {"frame": parts}:
            return pd.DataFrame(**decode(parts))
        case {"mapping": pairs}:
            return dict(decode(pairs))
        case {"values": items, "dtype": dtype}:
            return np.array(decode(items), dtype=dtype)
        case {"tuple": items}:
            return tuple(decode(items))
        case {"float": text}:
            return float(text)
        case dict():
            return {name: decode(part) for name, part in value.items()}
    return value
