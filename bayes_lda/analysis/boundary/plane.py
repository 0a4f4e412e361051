"""The line or plane through feature space on which a boundary is shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from bayes_lda.analysis.boundary.view import (
    Outline,
    Rules,
    View,
    check_shown,
    feature_positions,
    without_dust,
)
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
from bayes_lda.draws.base import Draws
from bayes_lda.draws.condensed import FOR_MEANS, FOR_QUANTILES, condensed_rule
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.printing import listing

_REACH = 4.5  # within-class sds beyond the outermost class means
_BAND_VALUES = 4096


@dataclass(frozen=True, eq=False)
class Plane(View):
    """Coordinates ``c`` stand for ``origin + c @ steps`` in the fit's standard units.

    Attributes
    ----------
    origin : (features,)
    steps : (axes, features)
    projection : (axes, features)
        Gives a point's coordinates, as ``projection @ (point - origin)``.
    is_fisher : bool
    """

    origin: Floats
    steps: Floats
    projection: Floats
    is_fisher: bool

    def coordinates(self, X: Any) -> Floats:
        offsets = self.fitted.fit.training.units.standardise(self.fitted.read(X)) - self.origin
        return np.column_stack(
            [offsets[:, axis != 0] @ axis[axis != 0] for axis in self.projection]
        )

    def scorer(self, draws: Draws) -> Scorer:
        return draws.along(self.origin, self.steps, self.units)

    def rules(self) -> Rules:
        fit = self.fitted.fit
        if not fit.condensed:
            scorer = self.scorer(fit.draws)
            return Rules(scorer, scorer)
        averaged, band = (
            rule.along(self.origin, self.steps, self.units)
            for rule in (fit.condensed.averaged, fit.condensed.band)
        )
        # A plane has few terms however many the features are. Many classes share the draws.
        count = min(max(_BAND_VALUES // band.n_classes, FOR_MEANS), FOR_QUANTILES)
        return Rules(averaged, condensed_rule(band, fit.condensed.care * count))

    @cached_property
    def units(self) -> Units:
        """The grand mean's coordinates, and the sds within classes."""
        fit = self.fitted.fit
        centre = fit.training.shares @ self._project(fit.draws.mean_means)
        return Units(len(centre), np.arange(len(centre)), centre, self._sds(fit.draws.covariance))

    def outline(self) -> Outline:
        draws = self.fitted.fit.draws
        sds = np.array([self._sds(own) for own in draws.class_covariances])
        return Outline(self._project(draws.means), sds)

    def limits(self) -> Floats:
        means, sds = self.outline()
        centroids = means.mean(axis=0)
        return np.transpose([(centroids - _REACH * sds).min(0), (centroids + _REACH * sds).max(0)])

    @property
    def directions(self) -> Floats | None:
        units = self.fitted.fit.training.units
        return units.pad(self.projection / units.scale) if self.is_fisher else None

    def _project(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.projection.T

    def _sds(self, covariance: FactoredCovariance) -> Floats:
        return np.linalg.norm(covariance.power(self.projection, 0.5), axis=1)


def slice_view(fitted: Fitted, features: Any, at: Mapping[Any, Any] | None) -> Plane:
    """Show ``features``, and hold the others at the values in ``at`` or else at their means."""
    fit = fitted.fit
    training, units = fit.training, fit.training.units
    columns, names = training.schema.names, training.names
    at = _as_dummies(at or {}, training)
    origin = np.zeros(len(units.kept))
    fixed = feature_positions(list(at), columns, names)
    if not all(isinstance(v, Real) and np.isfinite(float(v)) for v in at.values()):
        raise ValueError(f"at must give a finite number for each feature; got {at!r}.")
    origin[fixed] = (list(at.values()) - units.centre[fixed]) / units.scale[fixed]
    shown: Indices
    if features is None:
        coef = fit.draws.covariance.power(fit.draws.mean_means, -1)
        ranked = np.argsort(-np.ptp(coef, axis=0), kind="stable")
        shown = np.sort(ranked[~np.isin(ranked, fixed)][:2])
    else:
        shown = feature_positions(features, columns, names)
    check_shown(shown, fixed)
    values = without_dust(units.restore(origin), units.scale)
    held = {names[j]: float(values[j]) for j in np.delete(np.arange(len(names)), shown)}
    origin[shown] = -units.centre[shown] / units.scale[shown]
    picks = 1.0 * (shown[:, None] == np.arange(len(names)))
    steps = picks / units.scale
    projection = picks * units.scale
    return Plane([names[j] for j in shown], held, fitted, "", origin, steps, projection, False)


def fisher_view(fitted: Fitted) -> Plane:
    """Show Fisher's first two axes, through the grand mean."""
    fit, axes = fitted.fit, fitted.fit.axes
    count = np.count_nonzero(axes.variances[:2])
    if not count:
        raise ValueError("The class means are equal, so there is no discriminant axis to show.")
    shares = axes.variances / axes.variances.sum()
    names = [f"LD{i + 1} ({shares[i]:.0%} of the separation)" for i in range(count)]
    # A linear rule depends on Fisher's axes alone, and a curved one on every direction.
    is_linear = isinstance(fit.draws, LinearDraws)
    needed = np.count_nonzero(axes.variances) if is_linear else len(axes.origin)
    note = f"A projection on {count} of {needed} axes: a row may show in another class's region"
    loadings, scalings = axes.loadings[:count], axes.scalings[:count]
    return Plane(
        names, {}, fitted, note if needed > count else "", axes.origin, loadings, scalings, True
    )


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
