"""A slice through the user's own columns, which a pipeline's steps may bend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.boundary.undo import as_input, typical_rows
from bayes_lda.analysis.boundary.view import View, check_shown, feature_positions, without_dust
from bayes_lda.analysis.pipelines import Fitted, fitted_steps
from bayes_lda.data.containers import as_matrix, check_expansion, is_dask
from bayes_lda.data.seen import Seen
from bayes_lda.draws.base import Draws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import STORED_VALUES, Floats, Indices, Mask, blocks
from bayes_lda.support.printing import listing

_NEEDS_ROWS = (
    "The pipeline's steps do not show where {} in your own units. Pass the training rows as X=, or "
    "use fisher=True."
)


@dataclass(frozen=True, eq=False)
class BentSlice(View):
    """Points are a ``template`` row, with their coordinates in the columns that are ``shown``.

    Attributes
    ----------
    template : DataFrame
    as_array : bool
        Whether the pipeline takes it without its names.
    shown : (axes,)
    spans : (columns, 2)
        Where each column's values lie; NaN if that is unknown.
    """

    template: pd.DataFrame
    as_array: bool
    shown: Indices
    spans: Floats

    def coordinates(self, X: Any) -> Floats:
        frame, is_array = _as_frame(X)
        named = not (is_array or self.as_array)
        if frame.shape[1] != self.template.shape[1] or (
            named and list(frame) != list(self.template)
        ):
            raise ValueError(f"X must have the fitted columns, in order: {listing(self.template)}.")
        return frame.iloc[:, self.shown].to_numpy(dtype=float, na_value=np.nan)

    def scorer(self, draws: Draws) -> Scorer:
        return draws.marginal(Seen.everything(len(draws.units.kept)))

    def embed(self, points: Floats) -> Floats:
        n_features = self.fitted.fit.training.units.n_columns
        check_expansion(len(points), n_features, "a grid of rows")
        parts = []
        for block in blocks(len(points), STORED_VALUES // 4 // self.template.shape[1]):
            rows = self.template.iloc[np.zeros(len(points[block]), int)].reset_index(drop=True)
            for column, values in zip(self.shown, points[block].T, strict=True):
                rows.isetitem(int(column), values)
            parts.append(self._read(rows))
        return np.vstack(parts)

    def outline(self) -> None:
        return None

    def limits(self) -> Floats:
        spans = self.spans[self.shown]
        if not (spans[:, 0] < spans[:, 1]).all():
            raise ValueError(_NEEDS_ROWS.format(f"{listing(self.names)} lie"))
        return spans

    def _read(self, rows: pd.DataFrame) -> Floats:
        problem = "The pipeline's steps are not defined everywhere on the grid. Narrow the limits."
        try:
            with np.errstate(all="ignore"):
                values = self.fitted.read(rows.to_numpy() if self.as_array else rows)
        except ValueError as error:
            raise ValueError(f"{problem} {error}") from None
        if not np.isfinite(values[:, self.fitted.fit.training.units.kept]).all():
            raise ValueError(problem)
        return values.astype(float)

    def effects(self) -> Floats:
        """(columns,): how far the class scores part as each goes over its span; NaN if unknown."""
        effects = np.full(len(self.spans), np.nan)
        scorer = self.scorer(self.fitted.fit.draws.thinned(16))
        numeric = np.flatnonzero(np.isfinite(self.spans).all(axis=1))
        base = self.template.iloc[0, numeric].to_numpy(dtype=float)
        others = self.template.drop(columns=self.template.columns[numeric])
        for block in blocks(len(numeric), 256):
            moved = np.arange(len(numeric))[block]
            cells = np.tile(base, (len(moved), 2, 1))
            cells[np.arange(len(moved)), :, moved] = self.spans[numeric[block]]
            rows = pd.DataFrame(
                cells.reshape(-1, len(base)), columns=self.template.columns[numeric]
            )
            rows = rows.join(others.iloc[np.zeros(len(rows), int)].set_axis(rows.index))
            scores = scorer.scores(self._read(rows[self.template.columns])).mean(axis=2)
            effects[numeric[block]] = np.ptp(scores[1::2] - scores[::2], axis=1)
        return effects


def bent_view(fitted: Fitted, features: Any, at: Mapping[Any, Any] | None, X: Any) -> BentSlice:
    """Show ``features``, and hold the others at the values in ``at`` or else at their medians."""
    rows = typical_rows(fitted) if X is None else X
    if is_unknown := rows is None:
        rows = _blank_row(fitted.steps[0])
    frame, as_array = _as_frame(rows)
    names = [f"x{j}" for j in frame] if as_array else list(map(str, frame))
    if X is not None:
        fitted.read(frame[:1].to_numpy() if as_array else frame[:1])  # refuses other columns
    numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes])
    numeric[_encoded_columns(fitted.steps[0], frame)] = False
    template, spans = _middle_and_spans(frame, numeric, trimmed=X is None)
    at = at or {}
    fixed = feature_positions(list(at), names, names)
    for j, value in zip(fixed.tolist(), at.values(), strict=True):
        if numeric[j]:
            if not (isinstance(value, Real) and np.isfinite(float(value))):
                raise ValueError(f"at must give a finite number for {names[j]!r}; got {value!r}.")
        elif value not in (levels := frame.iloc[:, j].dropna().unique().tolist()):
            raise ValueError(
                f"at holds {names[j]!r} at {value!r}; its levels are {listing(levels)}."
            )
        template.iloc[0, j] = value

    view = BentSlice([], {}, fitted, "", template, as_array, fixed[:0], spans)
    free = np.setdiff1d(np.arange(len(names)), fixed)
    effects = np.full(len(names), np.nan) if is_unknown else view.effects()
    if features is not None:
        shown = feature_positions(features, names, names)
    elif is_unknown:
        shown = free[:2]
    else:
        ranked = free[np.argsort(-effects[free], kind="stable")]
        shown = np.sort(ranked[effects[ranked] > 0][:2])
        if not len(shown):
            raise ValueError("No free numeric column moves the boundary. Use fisher=True.")
    check_shown(shown, fixed)
    if categories := [names[j] for j in shown if not numeric[j]]:
        raise ValueError(f"{listing(categories)} is a category. Hold it at a level with at.")
    if is_unknown and len(unheld := np.setdiff1d(free, shown)):
        raise ValueError(_NEEDS_ROWS.format(f"to hold {listing(names[j] for j in unheld)}"))
    # A column that no step passes on is held nowhere that matters.
    matters = (effects != 0) | np.isin(np.arange(len(names)), fixed)
    values = template.iloc[0].tolist()
    held = {names[j]: values[j] for j in np.setdiff1d(np.flatnonzero(matters), shown)}
    return replace(view, names=[names[j] for j in shown], held=held, shown=shown)


def _as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Also returns whether it was an array."""
    X = as_matrix(X)
    X = X.compute() if is_dask(X) else X
    return pd.DataFrame(X), not isinstance(X, pd.DataFrame)


def _encoded_columns(step: Any, frame: pd.DataFrame) -> Indices:
    """The positions of those that the first step reads as categories, though they be numbers."""
    positions = pd.Series(range(frame.shape[1]), frame.columns)
    encoded = []
    for _, part, columns in getattr(step, "transformers_", [("", step, slice(None))]):
        if any(hasattr(own, "categories_") for own in fitted_steps(part)):
            by_name = isinstance(getattr(columns, "start", None) or np.ravel(columns)[0], str)
            encoded += np.ravel((positions.loc if by_name else positions.iloc)[columns]).tolist()
    return np.array(encoded, dtype=np.intp)


def _blank_row(step: Any) -> Any:
    if not hasattr(step, "n_features_in_"):
        raise ValueError(_NEEDS_ROWS.format("the rows lie"))
    return as_input(step, np.full((1, step.n_features_in_), np.nan))


def _middle_and_spans(
    frame: pd.DataFrame, numeric: Mask, trimmed: bool
) -> tuple[pd.DataFrame, Floats]:
    """A row of each column's median or commonest level, and the numeric columns' ranges.

    The medians are values that occur, since a number may be a code.
    """
    numbers = frame.loc[:, numeric].astype("float64")
    margin = 0.01 * trimmed
    levels = [margin, 0.5, 1 - margin]
    low, middle, high = numbers.quantile(levels, interpolation="lower").to_numpy()
    medians = pd.DataFrame([without_dust(middle, high - low)], columns=numbers.columns)
    others = frame.loc[:, ~numeric]
    commonest = others.mode().iloc[:1].astype(others.dtypes) if others.shape[1] else None
    spans = np.full((frame.shape[1], 2), np.nan)
    spans[numeric] = np.transpose([low, high])
    return pd.concat([medians, commonest], axis=1)[frame.columns], spans
