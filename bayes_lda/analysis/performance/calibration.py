"""Whether predicted probabilities match observed frequencies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_lda.analysis.performance.operating import proportion
from bayes_lda.analysis.performance.scores import score_rows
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
    """

    predicted: Floats
    observed: Interval
    counts: Indices
    positive: Any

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
        return [f"Calibration for class {self.positive!r}, with {level} intervals", self.to_frame()]


def calibration(
    fit: Any,
    X: Any = None,
    y: Any = None,
    *,
    positive: Any = None,
    bins: int = 10,
    prob: float = 0.95,
) -> Calibration:
    """Bin rows by predicted probability, and give each bin's frequency with a Jeffreys interval.

    Parameters
    ----------
    fit, X, y, positive, prob
        As for ``roc_band``, but the classifier must give probabilities.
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
    if X is not None and not hasattr(fit, "predict_proba"):
        raise ValueError(f"{type(fit).__name__} gives no probabilities to calibrate.")
    scored = score_rows(fit, X, y, positive)
    proba = expit(scored.scores)
    _, place = np.unique(np.minimum((proba * bins).astype(int), bins - 1), return_inverse=True)
    weights = scored.worth * scored.weights
    hits, misses = (np.bincount(place, weights * own) for own in (scored.truth, ~scored.truth))
    predicted = np.bincount(place, weights * proba) / (hits + misses)
    observed = proportion(hits, misses, prob)
    return Calibration(predicted, observed, np.bincount(place), scored.positive)
