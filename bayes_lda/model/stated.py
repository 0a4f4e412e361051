"""The values that a user states in a prior, lined up with the fitted features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.training import Training
from bayes_lda.draws.decisions import refuse_own_order
from bayes_lda.model.priors import LKJPrior
from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import listing


def aligned(prior: LKJPrior, name: str, training: Training, by_class: bool) -> Floats:
    """A field of the prior, with one value for each kept feature and, if asked, each class."""
    value, units = getattr(prior, name), training.units
    if isinstance(value, Mapping | pd.Series | pd.DataFrame):
        value = _by_name(value, name, training)
    by_position = not isinstance(getattr(prior, name), pd.DataFrame) and np.ndim(value) == 2
    if by_class and by_position:
        refuse_own_order(training, name, "a frame indexed by label")
    shape = (len(training.classes),) * by_class + (units.n_columns,)
    try:
        array = np.broadcast_to(np.asarray(value, dtype=float), shape)[..., units.kept]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers that fit shape {shape}; got {value!r}.") from None
    if not np.isfinite(array).all() or (name != "mean" and (array <= 0).any()):
        demand = "finite" if name == "mean" else "positive and finite"
        raise ValueError(f"{name} must be {demand}; got {value!r}.")
    return array


def _by_name(value: Any, name: str, training: Training) -> Floats:
    names, labels = training.schema.names, training.classes.tolist()
    if isinstance(value, pd.DataFrame):
        if set(value.index) != set(labels):
            raise ValueError(f"{name} must have one row for each of {listing(labels)}.")
        value = value.reindex(labels)
    given = {str(key): entry for key, entry in value.items()}
    if not set(training.names) <= set(given) <= set(names):
        raise ValueError(f"{name} names {listing(given)}, but the features are {listing(names)}.")
    return np.transpose(np.broadcast_arrays(*(given.get(key, np.nan) for key in names)))
