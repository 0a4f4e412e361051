"""Bayesian linear discriminant analysis, with bands on the decision boundary and the ROC."""

from importlib import import_module
from types import ModuleType

from sklearn.exceptions import ConvergenceWarning

from bayes_lda.analysis.boundary.band import BoundaryBand, boundary_band
from bayes_lda.analysis.checks.assumptions import AssumptionChecks, Check, check_assumptions
from bayes_lda.analysis.checks.likelihood import pointwise_idata
from bayes_lda.analysis.checks.typicality import typicality
from bayes_lda.analysis.explanation.canonical import Canonical, canonical
from bayes_lda.analysis.explanation.comparison import Comparison, compare
from bayes_lda.analysis.performance.calibration import Calibration, calibration
from bayes_lda.analysis.performance.leave_one_out import loo
from bayes_lda.analysis.performance.operating import OperatingPoint, auc_difference, operating_point
from bayes_lda.analysis.performance.roc import RocBand, roc_band
from bayes_lda.analysis.performance.scores import LeaveOneOut
from bayes_lda.data.validation import DataWarning
from bayes_lda.estimators.bayesian import BayesianLDA, BayesianQDA
from bayes_lda.estimators.file.contents import load
from bayes_lda.estimators.plugin import PluginLDA, PluginQDA
from bayes_lda.estimators.stack import BayesianStack
from bayes_lda.inference.diagnostics import Diagnostics
from bayes_lda.model.builder import build_model
from bayes_lda.model.priors import InverseWishartPrior, LKJPrior
from bayes_lda.support.intervals import Interval

__all__ = [
    "AssumptionChecks",
    "BayesianLDA",
    "BayesianQDA",
    "BayesianStack",
    "BoundaryBand",
    "Calibration",
    "Canonical",
    "Check",
    "Comparison",
    "ConvergenceWarning",
    "DataWarning",
    "Diagnostics",
    "Interval",
    "InverseWishartPrior",
    "LKJPrior",
    "LeaveOneOut",
    "OperatingPoint",
    "PluginLDA",
    "PluginQDA",
    "RocBand",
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
