"""New tables from a fit, with the columns of the one that was fitted."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.data.containers import MAX_EXPANDED_CELLS
from bayes_lda.data.schema import Schema
from bayes_lda.data.validation import check_count
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Indices, Labels


def simulate(fit: Fit, rows: int, prior: bool, rng: np.random.Generator) -> tuple[Any, Labels]:
    training, schema = fit.training, fit.training.schema
    check_count("rows", rows, 1, MAX_EXPANDED_CELLS // len(schema.names))
    draws = fit.method.prior_draw(training, fit.estimate, rng) if prior else fit.draws
    draws = draws.with_density or draws
    draw = int(rng.integers(len(draws)))
    codes = rng.choice(draws.n_classes, rows, p=draws.pi[draw] / draws.pi[draw].sum())
    values = training.user_points(draws.simulate(draw, codes, rng))
    labels = training.classes[codes]
    if schema.naming == "none":
        return values, labels
    means = training.user_points(fit.draws.mean_means)
    return _as_frame(values, means, codes, schema, rng), labels


def _as_frame(
    values: Floats, means: Floats, codes: Indices, schema: Schema, rng: np.random.Generator
) -> pd.DataFrame:
    if not schema.levels:
        return pd.DataFrame(values, columns=schema.columns)
    columns: dict[str, Any] = {}
    for j, name in enumerate(schema.columns):
        own = schema.sources == j
        if j not in schema.levels:
            columns[name] = values[:, own][:, 0]
            continue
        levels = schema.levels[j]
        dummies, shares = (_with_reference(part[:, own], len(levels)) for part in (values, means))
        positions = np.empty(len(codes), dtype=np.intp)
        for k in np.unique(codes):
            positions[codes == k] = _levels(dummies[codes == k], shares[k], rng)
        columns[name] = pd.Categorical.from_codes(positions, pd.Index(levels))
    return pd.DataFrame(columns)


def _with_reference(dummies: Floats, n_levels: int) -> Floats:
    return np.column_stack([1 - dummies.sum(axis=1), dummies])[:, -n_levels:]


def _levels(dummies: Floats, shares: Floats, rng: np.random.Generator) -> Indices:
    """Normal dummies name no level. So each, rarest first, takes its share of the highest rows."""
    shares = np.maximum(shares, 0)
    counts = rng.multinomial(len(dummies), shares / shares.sum())
    positions = np.full(len(dummies), -1)
    for level in np.argsort(counts)[-np.count_nonzero(counts) :]:
        free = np.flatnonzero(positions < 0)
        positions[free[np.argsort(-dummies[free, level])[: counts[level]]]] = level
    return positions
