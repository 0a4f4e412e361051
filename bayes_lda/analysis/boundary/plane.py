"""The line or plane through feature space on which a boundary is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayes_lda.data.training import Training
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing


@dataclass(frozen=True, eq=False)
class View:
    """One or two axes. Coordinates ``c`` stand for ``origin + c @ steps`` in standard units.

    Attributes
    ----------
    names : list of str
        Of the axes.
    held : dict
        For a slice, the values of the features that are not shown.
    origin : (features,)
    steps : (axes, features)
    projection : (axes, features)
        Gives a point's coordinates, as ``projection @ (point - origin)``.
    training : Training
    """

    names: list[str]
    held: dict[str, float]
    origin: Floats
    steps: Floats
    projection: Floats
    training: Training

    def coordinates(self, X: Any) -> Floats:
        """(rows, axes) for the user's rows; NaN where a cell that an axis needs is missing."""
        offsets = self.training.units.standardise(self.training.read(X)) - self.origin
        return np.column_stack(
            [offsets[:, axis != 0] @ axis[axis != 0] for axis in self.projection]
        )

    def same_axes(self, other: "View") -> bool:
        mine, theirs = (
            v.training.units.pad(v.projection / v.training.units.scale) for v in (self, other)
        )
        return self.names == other.names and np.array_equal(mine, theirs)

    def project(self, points: Floats) -> Floats:
        """Coordinates of points (..., features) in standard units."""
        return (points - self.origin) @ self.projection.T


def slice_view(
    fit: Fit, features: Sequence[str | int] | str | int | None, at: Mapping[Any, Any] | None
) -> View:
    """Show ``features``, and hold the others at the values in ``at`` or else at their means."""
    training = fit.training
    units = fit.training.units
    at = _as_dummies(at or {}, fit.training)
    origin = np.zeros(len(units.kept))
    fixed = _positions(list(at), training)
    if not all(isinstance(v, Real) and np.isfinite(float(v)) for v in at.values()):
        raise ValueError(f"at must give a finite number for each feature; got {at!r}.")
    origin[fixed] = (list(at.values()) - units.centre[fixed]) / units.scale[fixed]
    shown: Indices
    if features is None:
        coef = fit.draws.covariance.power(fit.draws.mean_means, -1)
        ranked = np.argsort(-np.ptp(coef, axis=0), kind="stable")
        shown = np.sort(ranked[~np.isin(ranked, fixed)][:2])
    else:
        shown = _positions(
            [features] if isinstance(features, str | int | np.integer) else features, training
        )
    if not 1 <= len(shown) == len(set(shown)) <= 2 or np.isin(shown, fixed).any():
        raise ValueError("features must be one or two different features that at does not hold.")
    values, names = units.restore(origin), training.names
    held = {names[j]: float(values[j]) for j in np.delete(np.arange(len(names)), shown)}
    origin[shown] = -units.centre[shown] / units.scale[shown]
    picks = 1.0 * (shown[:, None] == np.arange(len(names)))
    steps = picks / units.scale
    projection = picks * units.scale
    return View([names[j] for j in shown], held, origin, steps, projection, training)


def fisher_view(fit: Fit) -> View:
    """Show Fisher's first two axes, through the grand mean."""
    axes = fit.axes
    count = np.count_nonzero(axes.variances[:2])
    if not count:
        raise ValueError("The class means are equal, so there is no discriminant axis to show.")
    shares = axes.variances / axes.variances.sum()
    names = [f"LD{i + 1} ({shares[i]:.0%} of the separation)" for i in range(count)]
    return View(names, {}, axes.origin, axes.loadings[:count], axes.scalings[:count], fit.training)


def _as_dummies(at: Mapping[Any, Any], training: Training) -> dict[Any, Any]:
    """Replace each category that is held at a level by the values of its fitted dummies."""
    schema, held = training.schema, dict(at)
    for j, levels in schema.levels.items():
        if (column := schema.columns[j]) not in held:
            continue
        if (chosen := held.pop(column)) not in levels:
            raise ValueError(
                f"at holds {column!r} at {chosen!r}; its levels are {listing(levels)}."
            )
        for (source, level), name in zip(schema.features, schema.names, strict=True):
            if source == j and name in training.names:
                held[name] = float(level == chosen)
    return held


def _positions(features: Sequence[Any], training: Training) -> Indices:
    """Positions among the kept features, of names or, failing that, column positions."""
    columns = training.schema.names
    known = dict(enumerate(columns))
    names = [str(f) if str(f) in columns else known.get(f, f) for f in features]
    if unknown := [name for name in names if name not in training.names]:
        raise ValueError(
            f"{listing(unknown)} not among the fitted features: {listing(training.names)}."
        )
    return np.array([training.names.index(name) for name in names], dtype=int)
