"""How the folds' fits differ, seen on a few rows that they all score (eq. 27)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayes_lda.draws.scorer import log_odds_against_rest
from bayes_lda.support.arrays import Floats, Indices, Mask
from bayes_lda.support.metrics import placements

_PROBES, _FEWEST_OF_A_CLASS = 200, 4


def choose_probes(codes: Indices) -> Indices:
    n_classes = int(codes.max()) + 1
    shuffled = np.random.default_rng(0).permutation(len(codes))
    each = max(_PROBES // n_classes, _FEWEST_OF_A_CLASS)
    return np.concatenate([shuffled[codes[shuffled] == k][:each] for k in range(n_classes)])


@dataclass(frozen=True, eq=False)
class Probes:
    """Their scores (folds, probes, classes) and classes, and which fits were given each."""

    scores: Floats
    are_log_odds: bool
    codes: Indices
    fitted: Mask

    def leans(self, shares: Floats) -> Floats:
        """(folds, classes): the log proportions, or mean margins, that each fit implies.

        They are its mean scores on its own rows, with the classes always at these ``shares``.
        """
        is_class = self.codes[:, None] == np.arange(len(shares))
        counts = self.fitted @ is_class.astype(float)
        weights = self.fitted * (shares / np.maximum(counts, 1))[:, self.codes]
        weights /= weights.sum(axis=1, keepdims=True)
        if not self.are_log_odds:
            return np.vecmat(weights, self.scores)
        return np.log(np.maximum(np.vecmat(weights, softmax(self.scores, axis=2)), 1e-6))

    def instability(self) -> float:
        """The jackknife variance of a row's rank over the fits, relative to that over rows."""
        n_folds, _, n_classes = self.scores.shape
        flat = self.scores.reshape(-1, n_classes)
        ratios = []
        for k in range(n_classes == 2, n_classes):
            own = log_odds_against_rest(flat, k) if self.are_log_odds else flat[:, k]
            ranks = np.array([placements(fold, fold) for fold in own.reshape(n_folds, -1)])
            # A fit without a row ranks it lower for that very reason, which is no instability.
            among_fits = np.ma.masked_array(ranks, ~self.fitted).var(axis=0).mean()
            ratios.append((n_folds - 1) * among_fits / (ranks.var(axis=1).mean() or 1))
        return float(np.mean(ratios))
