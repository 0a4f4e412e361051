"""Predictive checks of the fitted model's two assumptions: its covariances, and its classes' shape.

For normal LDA, data replicated from any posterior draw give the statistics the same law as
standard normal data do, so the checks are exactly calibrated. For other models they are posterior
predictive checks, which err towards passing.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayes_lda.analysis.checks.faults import (
    Fault,
    Names,
    covariance_fault,
    remedy,
    shape_fault,
    shape_flaw,
)
from bayes_lda.analysis.checks.replicates import replicate, sample_rows
from bayes_lda.analysis.checks.statistics import (
    Statistics,
    bulk_skews,
    deviations,
    measure,
)
from bayes_lda.analysis.inputs import generator
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.containers import row_index
from bayes_lda.data.distributed import paired
from bayes_lda.draws.mixed import MixedDraws
from bayes_lda.support.arrays import Floats
from bayes_lda.support.intervals import Interval, quantiles, tails
from bayes_lda.support.printing import Printable, Section
from bayes_lda.support.progress import progress_bar
from bayes_lda.support.randomness import RandomState

LEVEL = 0.01
_REPLICATES = 499


@dataclass(frozen=True, repr=False, eq=False)
class Check(Printable):
    """One statistic of the data beside its values in data replicated from the model.

    Attributes
    ----------
    assumption : str
    observed : float
    replicated : (replicates,)
    advice : str
        What a failure means, and where it lies.
    classes, features, rows : tuple
        After a failure, those that stand out, the worst first. Rows go by X's index if it has one,
        and otherwise by position.
    """

    assumption: str
    observed: float
    replicated: Floats
    advice: str = ""
    classes: tuple[Any, ...] = ()
    features: tuple[str, ...] = ()
    rows: tuple[Any, ...] = ()

    @property
    def p_value(self) -> float:
        """The share of replicates at least as extreme, counting the data among them."""
        return float((1 + np.sum(self.replicated >= self.observed)) / (1 + len(self.replicated)))

    @property
    def ok(self) -> bool:
        """Whether the p-value is above 0.01."""
        return self.p_value > LEVEL

    @property
    def verdict(self) -> str:
        """The result, in one line."""
        finding = "no evidence against it" if self.ok else "contradicted by the data"
        return f"{self.assumption}: {finding} (p = {self.p_value:.3f})"

    def _blaming(self, fault: Fault) -> "Check":
        found = fault.text, fault.classes, fault.features, fault.rows
        return self if self.ok else Check(self.assumption, self.observed, self.replicated, *found)

    def _sections(self) -> list[Section]:
        return [self.verdict if self.ok else f"{self.verdict}. {self.advice}"]


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionChecks(Printable):
    """Both checks.

    Attributes
    ----------
    shared_covariance, normality : Check
        With class covariances, the first asks whether they are pooled too much. With Student tails,
        the second asks whether the classes are Student.
    distances : (rows,)
        The rows' Mahalanobis distances from their class means, sorted.
    expected_distances : Interval
        The same in replicated data.
    remedy : str or None
        After a failure, the call to try next, such as ``'BayesianQDA()'``. A stack has none.
    member : str or None
        For a stack, the heaviest member, which is the one checked.
    """

    shared_covariance: Check
    normality: Check
    distances: Floats
    expected_distances: Interval
    remedy: str | None
    member: str | None

    @property
    def ok(self) -> bool:
        """Whether both passed."""
        return self.shared_covariance.ok and self.normality.ok

    def _sections(self) -> list[Section]:
        sections: list[Section] = [repr(self.shared_covariance), repr(self.normality)]
        if self.member is not None:
            sections.insert(0, f"For the stack's heaviest member, {self.member!r}:")
        return [*sections, f"Try {self.remedy}."] if self.remedy else sections


def check_assumptions(
    fit: Any, X: Any, y: Any, *, random_state: RandomState = None
) -> AssumptionChecks:
    """Check the fitted model's covariances and shape, name what is at fault, and say what to try.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
    X, y
        Usually the training rows. Complete rows are used, up to 1,000 of each class, and must
        outnumber the features and classes by 5. A category's dummies are left out.
    random_state : int, Generator or RandomState, optional
        By default the fit's own seed, or 0.

    Returns
    -------
    AssumptionChecks

    References
    ----------
    Mardia (1970), "Measures of multivariate skewness and kurtosis with applications",
    Biometrika 57(3).

    Examples
    --------
    >>> checks = bl.check_assumptions(fit, X, y)
    >>> checks.shared_covariance.ok, checks.shared_covariance.features[0]
    (False, 'petal length (cm)')
    """
    rng = generator(fit, random_state)
    fitted = Fitted.of(fit)
    fit = fitted.fit
    X, y, _ = paired(X, y)
    values, codes = fit.labelled_rows(fitted.transform(X), y)
    draws, member = fit.draws, None
    if isinstance(draws, MixedDraws):
        heaviest = max(draws.members, key=lambda own: len(own.draws))
        draws, member, values = heaviest.draws, heaviest.name, heaviest.read(values)
    schema = fit.training.schema
    numeric = np.flatnonzero([schema.features[j][1] is None for j in draws.units.kept])
    if not len(numeric):
        raise ValueError("The checks are of numeric columns, and this fit has only categories.")
    rows = draws.units.standardise(values)[:, numeric]
    positions = sample_rows(rows, codes, draws.n_classes, rng)
    present, places = np.unique(codes[positions], return_inverse=True)
    index = row_index(X)
    names = Names(
        classes=fit.training.classes[present].tolist(),
        features=[schema.names[j] for j in draws.units.kept[numeric]],
        rows=(positions if index is None else index[positions]).tolist(),
    )

    sizes, by_class = np.bincount(places), not draws.shares_covariance
    of_rows = partial(measure, sizes=sizes, by_class=by_class, student=bool(draws.typical_degrees))
    try:
        measured = [of_rows(rows[positions])]
    except np.linalg.LinAlgError:
        raise ValueError("The complete rows have a singular covariance.") from None
    with progress_bar("Replicating", _REPLICATES) as bar:
        for _ in range(_REPLICATES):
            measured.append(of_rows(replicate(draws, codes[positions], numeric, rng)))
            bar.update()
    results = Statistics(*map(np.array, zip(*measured, strict=True)))

    misfit = results.misfit.sum(axis=1)
    covariance = Check("Pooling" if by_class else "Shared covariance", misfit[0], misfit[1:])
    kurtosis, skewness = deviations(results.shape).T
    departure = np.hypot(kurtosis, np.maximum(skewness, 0))
    shape_name = "Student shape" if draws.typical_degrees else "Normality"
    shape = Check(shape_name, departure[0], departure[1:])
    flaw = shape_flaw(results, bulk_skews(rows[positions], sizes))
    distances = np.sort(results.distances, axis=1)
    middle, lower, upper = quantiles(distances[1:].T, (0.5, *tails(0.95)))
    return AssumptionChecks(
        covariance._blaming(covariance_fault(results, names, by_class)),
        shape._blaming(shape_fault(results, names, places, flaw)),
        distances[0],
        Interval(middle, lower, upper, 0.95),
        remedy(fit, not covariance.ok, None if shape.ok else flaw),
        member,
    )
