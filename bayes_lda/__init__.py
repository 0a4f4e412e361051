"""Bayesian linear discriminant analysis, with bands on the decision boundary and the ROC."""

from importlib import import_module
from types import ModuleType

from sklearn.exceptions import ConvergenceWarning

from bayes_lda.analysis.boundary.band import BoundaryBand, boundary_band
from bayes_lda.analysis.checks.assumptions import AssumptionChecks, Check, check_assumptions
from bayes_lda.analysis.checks.likelihood import pointwise_idata
from bayes_lda.analysis.checks.typicality import ClassDistances, class_distances, typicality
from bayes_lda.analysis.explanation.canonical import Canonical, canonical
from bayes_lda.analysis.explanation.comparison import Comparison, compare
from bayes_lda.analysis.explanation.evidence import likelihood_ratio
from bayes_lda.analysis.explanation.parts import Explanation, explain
from bayes_lda.analysis.performance.calibration import Calibration, calibration
from bayes_lda.analysis.performance.confusion import Confusion, confusion
from bayes_lda.analysis.performance.cross_validation import cross_predict
from bayes_lda.analysis.performance.difference import auc_difference
from bayes_lda.analysis.performance.leave_one_out import loo
from bayes_lda.analysis.performance.operating import OperatingPoint, operating_point
from bayes_lda.analysis.performance.roc import RocBand, roc_band
from bayes_lda.analysis.performance.scores import LeaveOneOut, Scores
from bayes_lda.analysis.performance.sources import from_scores
from bayes_lda.data.validation import DataWarning
from bayes_lda.estimators.bayesian import BayesianLDA, BayesianQDA
from bayes_lda.estimators.file.contents import load
from bayes_lda.estimators.plugin import PluginLDA, PluginQDA
from bayes_lda.estimators.selector import PanelSelector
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
    "ClassDistances",
    "Comparison",
    "Confusion",
    "ConvergenceWarning",
    "DataWarning",
    "Diagnostics",
    "Explanation",
    "Interval",
    "InverseWishartPrior",
    "LKJPrior",
    "LeaveOneOut",
    "OperatingPoint",
    "PanelSelector",
    "PluginLDA",
    "PluginQDA",
    "RocBand",
    "Scores",
    "auc_difference",
    "boundary_band",
    "build_model",
    "calibration",
    "canonical",
    "check_assumptions",
    "class_distances",
    "compare",
    "confusion",
    "cross_predict",
    "explain",
    "from_scores",
    "likelihood_ratio",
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
