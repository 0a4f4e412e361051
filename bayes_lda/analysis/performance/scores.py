"""Rows' labels beside their scores: what every analysis of performance reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_lda.draws.scorer import log_odds_against_rest
from bayes_lda.support.arrays import Floats, Indices, Labels, Mask
from bayes_lda.support.metrics import losses, mean_area
from bayes_lda.support.printing import Printable, Section

REFITTED_WORTH = 2 / 3
"""Left-out and cross-validated scores share their training rows, which adds to the variance of what
is computed from them. Each therefore counts as at most this much of a row."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Scores(Printable):
    """Each row's label and scores, from ``cross_predict``, ``loo`` or ``from_scores``.

    Pass it in place of a fit, with no rows, to ``roc_band``, ``operating_point``,
    ``auc_difference``, ``calibration`` or ``confusion``.

    Attributes
    ----------
    classes : (classes,)
    codes : (rows,)
        Each row's true class, as a position in ``classes``.
    index : Index
        The rows' own, or their positions.
    scores : (rows, classes)
        On the log-odds scale, log probabilities up to a constant. If folds are not stratified, the
        class proportions are held fixed: a row's absence lowers its own, and would bias a ranking.
    scale : {"log-odds", "margin", "score"}
        That of thresholds.
    log_proba : (rows, classes), or None for scores that are not probabilities
    choices : (rows,) or None
        The position of the class that was predicted. None for one score that has no natural cut.
    weights : (rows,)
    groups, folds : (rows,) or None
        Numbered from zero. A row's scores come from a fit without its fold.
    source : {"", "cross-validated", "left out"}
    worth : float
        How much of a test row each row counts for in an interval (eq. 27).
    positive : label or None
        Where there is one score for a row, the class that it speaks for.
    """

    classes: Labels
    codes: Indices
    index: pd.Index
    scores: Floats
    scale: str
    log_proba: Floats | None
    choices: Indices | None
    weights: Floats
    groups: Indices | None = None
    folds: Indices | None = None
    source: str = ""
    worth: float = 1.0
    positive: Any = None

    @property
    def proba(self) -> Floats:
        """(rows, classes)."""
        if self.log_proba is None:
            raise ValueError(f"These {self.scale}s are not probabilities.")
        return np.exp(self.log_proba)

    @property
    def predicted(self) -> Labels:
        """(rows,): the predicted labels."""
        if self.choices is None:
            raise ValueError("These scores have no natural cut. Use confusion with a threshold.")
        return self.classes[self.choices]

    @property
    def metrics(self) -> pd.Series:
        """Error, log loss, Brier score and mean AUC, or as many as these scores give."""
        values = {}
        if self.choices is not None:
            values["error"] = np.average(self.choices != self.codes, weights=self.weights)
        if self.log_proba is not None:
            values |= losses(self.log_proba, self.codes, self.weights)
        rankings = np.column_stack([against_rest(self, k) for k in range(len(self.classes))])
        return pd.Series(values | {"auc": mean_area(rankings, self.codes, self.weights)})

    def to_frame(self) -> pd.DataFrame:
        """Each row's true and predicted label, then each class's probability or score.

        Returns
        -------
        DataFrame
            With the rows' index.

        Examples
        --------
        >>> list(bl.loo(fit, X, y).to_frame())
        ['truth', 'predicted', 0, 1, 2]
        """
        labels = {"truth": self.classes[self.codes]}
        if self.choices is not None:
            labels["predicted"] = self.predicted
        values = self.scores if self.log_proba is None else self.proba
        parts = [pd.DataFrame(labels), pd.DataFrame(values, columns=self.classes)]
        if self.log_proba is None and self.positive is not None:
            parts[1] = parts[1].loc[:, self.classes == self.positive]
        return pd.concat(parts, axis=1).set_axis(self.index)

    def _title(self) -> str:
        if self.folds is None:
            return f"Scores of {len(self.codes):,} rows"
        return f"Cross-validation in {self.folds.max() + 1} folds on {len(self.codes):,} rows"

    def _sections(self) -> list[Section]:
        groups = "" if self.groups is None else f", in {self.groups.max() + 1:,} groups"
        return [self._title() + groups, self.metrics.to_frame("value")]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LeaveOneOut(Scores):
    """The ``Scores`` of each training row, from a fit without it or its group.

    Attributes
    ----------
    pareto_k : (rows,)
        The reliability of importance sampling; NaN where it was not used, and 0 where the weights
        were too even to need smoothing.
    refitted : (rows,)
        Whether the row's prediction comes from a real refit.
    in_folds : bool
        Whether, to save time, each refit left out a fiftieth of those rows.
    """

    pareto_k: Floats
    refitted: Mask
    in_folds: bool

    def _title(self) -> str:
        refits = f"{self.refitted.sum():,} refitted" + " in folds" * self.in_folds
        return f"Leave-one-out on {len(self.codes):,} rows ({refits})"


def against_rest(scored: Scores, k: int) -> Floats:
    """(rows,): the scores of the class at position ``k``, on their own scale."""
    if scored.scale == "log-odds":
        return log_odds_against_rest(scored.scores, k)
    return scored.scores[:, k]
