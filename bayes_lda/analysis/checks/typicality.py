"""Whether a row resembles any class at all (eq. 19)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.analysis.checks.tails import MOST_DRAWS, OfRows, tails_of
from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.containers import row_labels
from bayes_lda.data.labels import class_labels
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.draws.evaluation import evaluate
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats, Mask
from bayes_lda.support.printing import Printable, Section

_ROUNDING = 0.01  # of an sd: well above what a column may keep and still count as redundant


@dataclass(frozen=True, repr=False, eq=False)
class ClassDistances(Printable):
    """How far rows lie from each class. Both tables have the rows' index, and the classes.

    Attributes
    ----------
    distance : DataFrame
        Mahalanobis distances, over each row's observed cells.
    typicality : DataFrame
        The chance that a new member of the class lies further out.
    """

    distance: pd.DataFrame
    typicality: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Both, with one row for each row and class.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> bl.class_distances(fit, X[:2]).to_frame().shape
        (6, 2)
        """
        return pd.DataFrame({name: table.stack() for name, table in vars(self).items()})

    def _sections(self) -> list[Section]:
        return ["Mahalanobis distance", self.distance, "Typicality", self.typicality]


def typicality(fit: Any, X: Any) -> Floats:
    """For each row, the chance that a new member of its likeliest class lies further out.

    Class probabilities sum to 1 even for a row like none of the classes; a typicality under 0.01
    flags such a row. It is the largest of those that ``class_distances`` gives, and for normal
    LDA with more rows than features it is exact. It is 0 for a row that leaves a constant column's
    value, or breaks a total that every training row obeys.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
    X : array or frame of shape (rows, features)
        Missing cells are marginalised.

    Returns
    -------
    (rows,) array

    Examples
    --------
    >>> bl.typicality(fit, 3 * X[:2]) < 0.01
    array([ True,  True])
    """
    fitted = Fitted.of(fit)
    return _measured(fitted.fit, fitted.read(X), nearest_only=True)[:, 1, 0]


def class_distances(fit: Any, X: Any) -> ClassDistances:
    """Each row's distance from each class, and how typical of that class it is.

    Parameters
    ----------
    fit, X
        As for ``typicality``.

    Returns
    -------
    ClassDistances

    Examples
    --------
    >>> bl.class_distances(fit, X[:1]).typicality.round(2).to_numpy().tolist()
    [[0.99, 0.0, 0.0]]
    """
    fitted = Fitted.of(fit)
    squares, shares = _measured(fitted.fit, fitted.read(X), nearest_only=False).swapaxes(0, 1)
    labels = row_labels(X, len(squares)), class_labels(fitted.fit.training.classes)
    return ClassDistances(pd.DataFrame(np.sqrt(squares), *labels), pd.DataFrame(shares, *labels))


def _measured(fit: Fit, values: Floats, nearest_only: bool) -> Floats:
    """(rows, 2, classes): squared distances and tails; or (rows, 2, 1), the largest of each."""
    training, draws = fit.training, fit.draws
    tails = tails_of(fit, nearest_only)

    def for_pattern(seen: Seen) -> OfRows:
        if not seen.size:
            n_columns = 1 if nearest_only else draws.n_classes
            return lambda rows: np.tile([[0.0], [1.0]], (len(rows), 1, n_columns))
        of_rows = tails(seen)
        if nearest_only:
            return lambda rows: of_rows(rows).max(axis=2, keepdims=True).swapaxes(0, 1)
        return lambda rows: of_rows(rows).swapaxes(0, 1)

    n_draws = 1 if isinstance(draws, LinearDraws) else min(len(draws), MOST_DRAWS)
    width = n_draws * draws.n_classes + len(training.names)
    result = evaluate(for_pattern, values, training, width)
    result[_breaks_a_relation(values, training), 1] = 0
    return result


def _breaks_a_relation(values: Floats, training: Training) -> Mask:
    """Which rows leave a constant column's value, or an equation that all training rows obey."""
    relations = training.relations
    sds = training.units.pad(training.units.scale)
    constants = relations.stand_ins[relations.constant]
    departures = np.abs(values[:, relations.constant] - constants)
    broken = (departures > 1e-6 * np.abs(constants)).any(axis=1)
    for weights, total in zip(relations.weights, relations.totals, strict=True):
        columns = np.flatnonzero(weights)
        sd = np.abs(weights[columns]) @ sds[columns]
        broken |= np.abs(values[:, columns] @ weights[columns] - total) > _ROUNDING * sd
    return broken
