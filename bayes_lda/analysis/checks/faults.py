"""Where a failed check's fault lies, and which call would help.

Statistics here are stacked: the data's first, and then the replicates'.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_lda.analysis.checks.statistics import Statistics, deviations
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.stacking import Stacking
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.printing import listing

_STRIKING, _STRIKING_SDS = 5.0, 3.4  # in median absolute deviations, and the same in sds


class Names(NamedTuple):
    """Of the classes, features and rows that were checked."""

    classes: list[Any]
    features: list[str]
    rows: list[Any]


@dataclass(frozen=True)
class Fault:
    """A description, and the names that stand out, the worst first."""

    text: str = ""
    classes: tuple[Any, ...] = ()
    features: tuple[str, ...] = ()
    rows: tuple[Any, ...] = ()


def covariance_fault(results: Statistics, names: Names, by_class: bool) -> Fault:
    misfit = deviations(results.misfit)[0]
    classes = _named(names.classes, _worst_first(misfit, min(_STRIKING, misfit.max())))
    surprise = np.abs(deviations(results.log_sd_ratios)[0])
    features = _named(names.features, _worst_first(surprise.max(axis=0), _STRIKING))
    finding = "more than the fit allows" if by_class else "so the best boundary is curved"
    text = f"The covariances differ, {finding}. Classes that stand out: {listing(classes)}."
    if not features:
        return Fault(f"{text} No one feature's sd stands out.", classes)
    k, j = np.unravel_index(surprise.argmax(), surprise.shape)
    ratio = np.exp(results.log_sd_ratios[0, k, j])
    size = f"has {ratio:.2g} times the others' sd" if ratio > 1e-6 else "is constant"
    example = f"class {names.classes[k]!r} {size} in {names.features[j]!r}"
    return Fault(f"{text} Features: {listing(features)}; {example}.", classes, features)


def shape_flaw(results: Statistics, bulk_skews: Floats) -> str:
    kurtosis, skewness = deviations(results.shape)[0]
    if np.abs(bulk_skews).max() > _STRIKING_SDS:
        return "skewed"
    # One outlier raises the skewness too, but Student tails are its remedy and a power is not.
    if skewness > abs(kurtosis) and kurtosis < _STRIKING:
        return "skewed"
    return "heavy-tailed" if kurtosis > 0 else "light-tailed"


def shape_fault(results: Statistics, names: Names, codes: Indices, flaw: str) -> Fault:
    surprise = np.abs([deviations(results.skews)[0], deviations(results.kurtoses)[0]]).max(axis=0)
    features = _named(names.features, _worst_first(surprise.max(axis=0), _STRIKING))
    farthest = np.quantile(results.distances[1:].max(axis=1), 0.99)
    outliers = _worst_first(results.distances[0], farthest)
    at_fault = [*_worst_first(surprise.max(axis=1), _STRIKING), *codes[outliers]]
    classes = _named(names.classes, dict.fromkeys(at_fault))
    rows = _named(names.rows, outliers)
    text = f"The classes are {flaw}, so probabilities may mislead."
    for kind, found in {"Classes": classes, "Features": features, "Rows": rows}.items():
        text += f" {kind} that stand out: {listing(found)}." if found else ""
    return Fault(text, classes, features, rows)


def remedy(fit: Fit, unequal: bool, flaw: str | None) -> str | None:
    """The call to try next, or None if nothing failed or the fit is a stack already."""
    if isinstance(fit.method, Stacking) or not (unequal or flaw):
        return None
    is_student = fit.draws.typical_degrees is not None
    chose_pooling = getattr(fit.method, "pooling", None) == "auto"
    beyond_tails = flaw is not None and (flaw != "heavy-tailed" or is_student)
    if beyond_tails or (unequal and chose_pooling and flaw is None):
        return "BayesianStack()"
    by_class = unequal or chose_pooling or not fit.draws.shares_covariance
    tails = 'tails="student"' if flaw or is_student else ""
    return f"Bayesian{'QDA' if by_class else 'LDA'}({tails})"


def _worst_first(values: Floats, least: float) -> Indices:
    order = np.argsort(-values, kind="stable")
    return order[values[order] >= least]


def _named(names: list[Any], positions: Any) -> tuple[Any, ...]:
    return tuple(names[position] for position in positions)
