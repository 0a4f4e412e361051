"""Bayesian linear discriminant analysis, with bands on the decision boundary and the ROC."""

from importlib import import_module
from types import ModuleType

from sklearn.exceptions import ConvergenceWarning

from bayes_lda.analysis.boundary import boundary_band
from bayes_lda.analysis.calibration import calibration
from bayes_lda.analysis.canonical import canonical
from bayes_lda.analysis.checks import check_assumptions
from bayes_lda.analysis.comparison import compare
from bayes_lda.analysis.leave_one_out import loo
from bayes_lda.analysis.operating import auc_difference, operating_point
from bayes_lda.analysis.pointwise import pointwise_idata
from bayes_lda.analysis.roc import roc_band
from bayes_lda.analysis.typicality import typicality
from bayes_lda.data.validation import DataWarning
from bayes_lda.estimators.bayesian import BayesianLDA
from bayes_lda.estimators.loading import load
from bayes_lda.estimators.plugin import PluginLDA
from bayes_lda.inference.builder import build_model
from bayes_lda.inference.priors import InverseWishartPrior, LKJPrior
from bayes_lda.intervals import Interval

__all__ = [
    "BayesianLDA",
    "ConvergenceWarning",
    "DataWarning",
    "Interval",
    "InverseWishartPrior",
    "LKJPrior",
    "PluginLDA",
    "auc_difference",
    "boundary_band",
    "build_model",
    "calibration",
    "canonical",
    "check_assumptions",
    "compare",
    "load",
    "loo",
    "operating_point",
    "plots",
    "pointwise_idata",
    "roc_band",
    "typicality",
]


def __getattr__(name: str) -> ModuleType:
    # Matplotlib loads only for those who draw.
    if name == "plots":
        return import_module("bayes_lda.plots")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
