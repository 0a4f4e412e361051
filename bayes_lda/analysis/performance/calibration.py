"""Whether predicted probabilities match observed frequencies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_lda.analysis.performance.one_class import OneClass
from bayes_lda.analysis.performance.sources import as_scores
from bayes_lda.data.validation import check_count
from bayes_lda.support.arrays import Floats, Indices
from bayes_lda.support.intervals import Interval
from bayes_lda.support.printing import Printable, Section, percent


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Printable):
    """Observed frequency against predicted probability, in the bins that hold rows.

    Attributes
    ----------
    predicted : (bins,)
        The mean prediction.
    observed : Interval
        The share of positive rows.
    counts : (bins,)
    positive : label
    source : {"", "cross-validated", "left out"}
    """

    predicted: Floats
    observed: Interval
    counts: Indices
    positive: Any
    source: str

    def to_frame(self) -> pd.DataFrame:
        """One row for each bin.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = bl.calibration(bl.loo(fit, X, y), positive=2).to_frame()
        """
        bins = pd.DataFrame({"rows": self.counts, "predicted": self.predicted})
        return bins.join(self.observed.to_frame().rename(columns={"estimate": "observed"}))

    def _sections(self) -> list[Section]:
        level = percent(self.observed.prob)
        source = self.source and f", {self.source}"
        title = f"Calibration for class {self.positive!r}{source}, with {level} intervals"
        return [title, self.to_frame()]


def calibration(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    positive: Any = None,
    bins: int = 10,
    prob: float = 0.95,
    sample_weight: Any = None,
    groups: Any = None,
) -> Calibration:
    """Bin rows by predicted probability, and give each bin's frequency with a Jeffreys interval.

    Parameters
    ----------
    fit, X, y, positive, prob, sample_weight, groups
        As for ``roc_band``, but there must be probabilities.
    bins : int
        Of equal width.

    Returns
    -------
    Calibration

    References
    ----------
    Brown, Cai and DasGupta (2001), "Interval estimation for a binomial proportion", Statistical
    Science 16(2).

    Examples
    --------
    >>> int(bl.calibration(bl.loo(fit, X, y), positive=2, bins=4).counts.sum())
    150
    """
    check_count("bins", bins, 1, 10**6)
    scores = as_scores(fit, X, y, sample_weight, groups, "thresholds")
    if scores.log_proba is None:
        raise ValueError(f"These {scores.scale}s give no probabilities to calibrate.")
    scored = OneClass.of(scores, positive)
    design, weights = scored.design, scored.design.weights
    proba = expit(scored.scores) if scores.scale == "log-odds" else scored.scores
    used, place = np.unique(np.minimum((proba * bins).astype(int), bins - 1), return_inverse=True)
    totals = np.bincount(place, weights)
    predicted = np.bincount(place, weights * proba) / totals
    observed = design.shares(scored.truth, place, len(used)).interval(prob)
    counts = totals.round().astype(int) if design.are_counts else np.bincount(place)
    return Calibration(predicted, observed, counts, scored.positive, scores.source)
