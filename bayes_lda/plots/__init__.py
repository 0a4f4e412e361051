"""Draw the analyses' records. Each function takes an optional ``ax`` and returns it."""

from bayes_lda.plots.boundaries import boundary
from bayes_lda.plots.curves import calibration, roc
from bayes_lda.plots.parts import explanation
from bayes_lda.plots.reports import comparison, normality, shared_covariance
from bayes_lda.plots.table import confusion

__all__ = [
    "boundary",
    "calibration",
    "comparison",
    "confusion",
    "explanation",
    "normality",
    "roc",
    "shared_covariance",
]
