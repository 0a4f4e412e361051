"""Open a saved fit."""

from os import PathLike

from bayes_lda.estimators.bayesian import BayesianLDA
from bayes_lda.estimators.plugin import PluginLDA
from bayes_lda.estimators.storage import read


def load(path: str | PathLike[str]) -> BayesianLDA | PluginLDA:
    """Return the estimator that ``save`` wrote. It predicts the same to the bit, without PyMC."""
    name, settings, state = read(path)
    estimator = {"BayesianLDA": BayesianLDA, "PluginLDA": PluginLDA}[name](**settings)
    estimator._replace_state(state)
    return estimator
