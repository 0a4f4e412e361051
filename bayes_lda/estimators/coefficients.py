"""A linear fit's coefficients, and their sizes free of units."""

import numpy as np

from bayes_lda.draws.linear import LinearDraws, LinearScorer
from bayes_lda.estimators.fit import Fit
from bayes_lda.support.arrays import Floats


def linear_rule(fit: Fit) -> LinearScorer:
    """The coefficients and intercepts of each draw, which only normal LDA has."""
    if not isinstance(fit.draws, LinearDraws):
        raise AttributeError("This fit's log-odds are not linear, so it has no coefficients.")
    return fit.draws.rule


def importances(fit: Fit) -> Floats:
    training, covariance = fit.training, fit.draws.covariance
    coef = linear_rule(fit).coef.mean(axis=0) * training.units.scale
    if len(coef) > 1:  # the sum of squares is then the mean square over pairs
        coef = (coef - coef.mean(axis=0)) * np.sqrt(2 / (len(coef) - 1))
    sources = training.schema.sources[training.units.kept]
    squares = np.bincount(sources, np.square(coef).sum(axis=0), len(training.schema.columns))
    for column in training.schema.levels:
        dummies = sources == column
        root = covariance.root[:, dummies]
        terms = coef[:, dummies] / np.sqrt(covariance.variances[dummies])
        of_root = np.square(terms @ root.T).sum()
        squares[column] = of_root + covariance.ridge * np.square(terms).sum()
    return np.sqrt(squares)
