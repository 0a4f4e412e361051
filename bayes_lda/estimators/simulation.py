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
    """Normal dummies name no level, so a category is drawn by its shares in the row's class."""
    if not schema.levels:
        return pd.DataFrame(values, columns=schema.columns)
    sources = np.array([j for j, _ in schema.features])
    columns: dict[str, Any] = {}
    for j, name in enumerate(schema.columns):
        if j not in schema.levels:
            columns[name] = values[:, np.searchsorted(sources, j)]
            continue
        levels = schema.levels[j]
        shares = means[:, sources == j]
        if shares.shape[1] < len(levels):
            shares = np.column_stack([1 - shares.sum(axis=1), shares])
        totals = np.maximum(shares, 0).cumsum(axis=1)
        luck = rng.random(len(codes)) * totals[codes, -1]
        positions = np.empty(len(codes), dtype=np.intp)
        for k, own in enumerate(totals):
            positions[codes == k] = np.searchsorted(own[:-1], luck[codes == k], side="right")
        columns[name] = pd.Categorical.from_codes(positions, pd.Index(levels))
    return pd.DataFrame(columns)
