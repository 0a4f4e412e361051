"""Predictive checks of the model's two assumptions: one covariance, and normal classes.

Both statistics are unchanged by any linear map of the features and any shift of a class. So data
replicated from any posterior draw give them the same law as standard normal data do: the checks
are exactly calibrated, and the same for a plug-in fit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lda.analysis.inputs import fit_of, generator
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.intervals import Interval, quantiles, tails
from bayes_lda.support.printing import Printable, Section
from bayes_lda.support.progress import progress_bar
from bayes_lda.support.randomness import RandomState

LEVEL = 0.01
_REPLICATES = 499
_MOST_ROWS = 1000  # of each class; more would only detect departures too small to matter
_SPARE_ROWS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Check(Printable):
    """One statistic of the data beside its values in data replicated from the model.

    Attributes
    ----------
    assumption : str
    observed : float
    replicated : (replicates,)
    advice : str
        What a failure means.
    """

    assumption: str
    observed: float
    replicated: Floats
    advice: str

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

    def _sections(self) -> list[Section]:
        return [self.verdict if self.ok else f"{self.verdict}. {self.advice}"]


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionChecks(Printable):
    """Both checks.

    Attributes
    ----------
    shared_covariance, normality : Check
    distances : (rows,)
        The rows' Mahalanobis distances from their class means, sorted.
    expected_distances : Interval
        The same in replicated data.
    """

    shared_covariance: Check
    normality: Check
    distances: Floats
    expected_distances: Interval

    @property
    def ok(self) -> bool:
        """Whether both passed."""
        return self.shared_covariance.ok and self.normality.ok

    def _sections(self) -> list[Section]:
        return [repr(self.shared_covariance), repr(self.normality)]


def check_assumptions(
    fit: Any, X: Any, y: Any, *, random_state: RandomState = None
) -> AssumptionChecks:
    """Check whether the classes share one covariance, and whether they are normal.

    Parameters
    ----------
    fit : BayesianLDA or PluginLDA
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
    >>> bl.check_assumptions(fit, X, y).shared_covariance.ok
    False
    """
    rng = generator(fit, random_state)
    fit = fit_of(fit)
    values, codes = fit.labelled_rows(X, y)
    features, units = fit.training.schema.features, fit.training.units
    numeric = [features[j][1] is None for j in units.kept]
    if not any(numeric):
        raise ValueError("The checks are of numeric columns, and this fit has only categories.")
    rows = units.standardise(values)[:, numeric]
    n_classes = fit.draws.n_classes
    complete = ~np.isnan(rows).any(axis=1)
    members = [np.flatnonzero(complete & (codes == k)) for k in range(n_classes)]
    members = [rng.permutation(own)[:_MOST_ROWS] for own in members if len(own) > 1]
    sizes = np.array([len(own) for own in members])
    p = rows.shape[1]
    if len(sizes) < 2 or sizes.sum() < p + len(sizes) + _SPARE_ROWS:
        raise ValueError(
            f"The checks need at least {p + n_classes + _SPARE_ROWS} complete rows for {p} "
            f"features, with two classes of two or more; there are {complete.sum()}."
        )
    rows = rows[np.concatenate(members)]
    try:
        results = [_statistics(rows, sizes)]
    except np.linalg.LinAlgError:
        raise ValueError("The complete rows have a singular covariance.") from None
    with progress_bar("Replicating", _REPLICATES) as bar:
        for _ in range(_REPLICATES):
            results.append(_statistics(rng.standard_normal(rows.shape), sizes))
            bar.update()
    table, distances = (np.array(part) for part in zip(*results, strict=True))
    spread = table[:, 0]
    shape = table[:, 1:]
    # Scaling by all the values, the data's among them, keeps them exchangeable.
    centre = np.median(shape, axis=0)
    deviations = (shape - centre) / np.median(np.abs(shape - centre), axis=0)
    departure = np.hypot(deviations[:, 0], np.maximum(deviations[:, 1], 0))
    kurtosis, skewness = deviations[0]
    flaw = (
        "skewed" if skewness > abs(kurtosis) else "heavy-tailed" if kurtosis > 0 else "light-tailed"
    )
    middle, lower, upper = quantiles(distances[1:].T, (0.5, *tails(0.95)))
    return AssumptionChecks(
        Check(
            "Shared covariance",
            spread[0],
            spread[1:],
            "The classes differ in spread or shape, so the best boundary is curved. Try a log or "
            "root transform, or quadratic discriminant analysis.",
        ),
        Check(
            "Normality",
            departure[0],
            departure[1:],
            f"The classes are {flaw}, so probabilities and boundary bands may mislead. Look for "
            "outliers, or transform features.",
        ),
        distances[0],
        Interval(middle, lower, upper, 0.95),
    )


def _statistics(rows: Floats, sizes: Indices) -> tuple[Floats, Floats]:
    """Covariance misfit, kurtosis and skewness of rows sorted by class; and sorted distances."""
    starts = np.cumsum(sizes) - sizes
    dofs = sizes - 1
    p = rows.shape[1]
    residuals = rows - np.repeat(np.add.reduceat(rows, starts) / sizes[:, None], sizes, axis=0)
    factor = np.linalg.cholesky(residuals.T @ residuals / dofs.sum())
    white = residuals @ np.linalg.inv(factor).T
    squares = np.vecdot(white, white)
    # Shape is judged at each class's own spread, and spread allows for the tails, so that a fault
    # in one assumption does not fail the other's check.
    spreads = np.maximum(np.add.reduceat(squares, starts) / sizes, 1e-300)
    relative = squares / np.repeat(spreads, sizes)
    kurtosis = np.mean(relative**2)
    skewness = np.linalg.norm(relative**1.5 / np.sqrt(np.maximum(squares, 1e-300)) @ white)
    misfit = sum(
        dof * np.square(own.T @ own / dof - np.eye(p)).sum()
        for own, dof in zip(np.split(white, starts[1:]), dofs, strict=True)
    )
    return np.array([misfit / kurtosis, np.log(kurtosis), skewness]), np.sqrt(np.sort(squares))
