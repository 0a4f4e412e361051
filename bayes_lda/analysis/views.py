"""The line or plane through feature space on which a boundary is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayes_lda.arrays import Floats, Indices
from bayes_lda.data.training import Scaling, Training
from bayes_lda.data.validation import as_features, column_names, display_names
from bayes_lda.fisher import fitted_axes
from bayes_lda.printing import listing
from bayes_lda.rules import Rules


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
    scaling : Scaling
    """

    names: list[str]
    held: dict[str, float]
    origin: Floats
    steps: Floats
    projection: Floats
    scaling: Scaling

    def coordinates(self, X: Any) -> Floats:
        """(rows, axes) for the user's rows; NaN where a cell that an axis needs is missing."""
        names, values = column_names(X), as_features(X)
        known = self.scaling.names
        named = names is not None and known != display_names(None, len(known))
        if values.shape[1] != len(known) or (named and display_names(names, 0) != known):
            raise ValueError(f"X must have the fit's columns, in order: {listing(known)}.")
        offsets = self.scaling.standardise(values) - self.origin
        return np.column_stack(
            [offsets[:, axis != 0] @ axis[axis != 0] for axis in self.projection]
        )

    def same_axes(self, other: "View") -> bool:
        mine, theirs = (v.scaling.widen(v.projection / v.scaling.scale) for v in (self, other))
        return self.names == other.names and np.array_equal(mine, theirs)

    def project(self, points: Floats) -> Floats:
        """Coordinates of points (..., features) in standard units."""
        return (points - self.origin) @ self.projection.T


def slice_view(
    rules: Rules, features: Sequence[str | int] | str | int | None, at: Mapping[Any, float] | None
) -> View:
    """Show ``features``, and hold the others at the values in ``at`` or else at their means."""
    scaling = rules.scaling
    origin = np.zeros(len(scaling.kept))
    fixed = _positions(list((at or {}).keys()), scaling)
    if not all(isinstance(v, Real) and np.isfinite(float(v)) for v in (at or {}).values()):
        raise ValueError(f"at must give a finite number for each feature; got {at!r}.")
    origin[fixed] = (list((at or {}).values()) - scaling.centre[fixed]) / scaling.scale[fixed]
    shown: Indices
    if features is None:
        ranked = np.argsort(-np.ptp(rules.coef.mean(axis=0), axis=0), kind="stable")
        shown = np.sort(ranked[~np.isin(ranked, fixed)][:2])
    else:
        shown = _positions(
            [features] if isinstance(features, str | int | np.integer) else features, scaling
        )
    if not 1 <= len(shown) == len(set(shown)) <= 2 or np.isin(shown, fixed).any():
        raise ValueError("features must be one or two different features that at does not hold.")
    values, names = scaling.centre + scaling.scale * origin, scaling.kept_names
    held = {names[j]: float(values[j]) for j in np.delete(np.arange(len(names)), shown)}
    origin[shown] = -scaling.centre[shown] / scaling.scale[shown]
    picks = 1.0 * (shown[:, None] == np.arange(len(names)))
    steps, projection = picks / scaling.scale, picks * scaling.scale
    return View([names[j] for j in shown], held, origin, steps, projection, scaling)


def fisher_view(rules: Rules, training: Training) -> View:
    """Show Fisher's first two axes, through the grand mean."""
    axes = fitted_axes(rules, training.shares)
    count = np.count_nonzero(axes.variances[:2])
    if not count:
        raise ValueError("The class means are equal, so there is no discriminant axis to show.")
    shares = axes.variances / axes.variances.sum()
    names = [f"LD{i + 1} ({shares[i]:.0%} of the separation)" for i in range(count)]
    return View(names, {}, axes.origin, axes.loadings[:count], axes.scalings[:count], rules.scaling)


def _positions(features: Sequence[Any], scaling: Scaling) -> Indices:
    """Positions among the kept features, of names or, failing that, column positions."""
    known = dict(enumerate(scaling.names))
    names = [str(f) if str(f) in scaling.names else known.get(f, f) for f in features]
    if unknown := [name for name in names if name not in scaling.kept_names]:
        raise ValueError(
            f"{listing(unknown)} not among the fitted features: {listing(scaling.kept_names)}."
        )
    return np.array([scaling.kept_names.index(name) for name in names], dtype=int)
