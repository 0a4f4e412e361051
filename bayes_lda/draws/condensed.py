"""A few draws of a linear rule that stand for all of them, for speed (eq. 32)."""

from functools import cached_property

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.draws.conjugate import ConjugateDraws
from bayes_lda.draws.linear import LinearDraws, LinearScorer
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.draws.scorer import Scorer
from bayes_lda.draws.spanned import SpannedRule
from bayes_lda.support.arrays import STORED_VALUES, Floats, evenly_spaced, symmetric_inverse

FOR_MEANS, FOR_QUANTILES = 256, 1024
"""How many such draws err about as little as 4,000 plain ones."""

_DRAWS_A_TERM, _ROWS_A_TERM = 1.5, 4
_USUAL_DRAWS = 4000
_MOST_TERMS = 400
_FOR_QUANTILES_WITH_GAPS = 2000  # more, since only their means are matched


def condensed_rule(rule: LinearScorer, count: int) -> LinearScorer:
    """So many evenly spaced draws, moved as little as gives them the mean and covariance of all.

    More are taken if the rule has many terms, and all of them if that would save little.
    """
    n_draws, n_scores, p = rule.coef.shape
    n_terms = max(n_scores - 1, 1) * (p + 1)
    count = max(count, int(_DRAWS_A_TERM * n_terms))
    if n_terms > _MOST_TERMS or 2 * count > n_draws:
        return rule
    terms = np.dstack([rule.coef, rule.offset])
    if n_scores > 1:  # only the scores' differences matter
        terms = terms[:, 1:] - terms[:, :1]
    flat = terms.reshape(n_draws, -1)
    mean = flat.mean(axis=0)
    white, root = np.linalg.qr(flat - mean)
    chosen = white[evenly_spaced(count, n_draws)]
    left, _, right = np.linalg.svd(chosen - chosen.mean(axis=0), full_matrices=False)
    matched = mean + np.sqrt(count / n_draws) * left @ right @ root
    terms = matched.reshape(count, -1, p + 1)
    if n_scores > 1:
        terms = np.pad(terms, [(0, 0), (1, 0), (0, 0)])
    return LinearScorer(rule.units, terms[..., :p], terms[..., p])


class Condensed:
    """The scorers of a linear posterior's probabilities, and of its intervals."""

    def __init__(self, draws: LinearDraws, n_rows: float) -> None:
        self.draws = draws
        # With few rows the log-odds spread widely, and a mean rests on the outlying draws.
        n_terms = (draws.n_classes - 1) * (len(draws.units.kept) + 1)
        count = FOR_MEANS if n_rows >= _ROWS_A_TERM * n_terms else FOR_QUANTILES
        self.care = max(len(draws) // _USUAL_DRAWS, 1)  # whoever asks for more draws gets more
        self.count = self.care * count
        self._for_gaps: dict[int, LinearDraws | SpannedRule] = {}

    def for_means(self, seen: Seen) -> Scorer:
        return self.averaged if seen.is_complete else self._with_gaps(seen, self.count)

    def for_quantiles(self, seen: Seen) -> Scorer:
        count = self.care * _FOR_QUANTILES_WITH_GAPS
        return self.band if seen.is_complete else self._with_gaps(seen, count)

    def for_slopes(self, seen: Seen) -> Scorer:
        """A scorer for intervals that has its coefficients."""
        if seen.is_complete:
            return self.draws.rule
        scorer = self.for_quantiles(seen)
        return scorer if isinstance(scorer, LinearScorer) else self._fewer.marginal(seen)

    @cached_property
    def _fewer(self) -> LinearDraws:
        return self.draws.thinned(self.care * FOR_QUANTILES)

    @cached_property
    def averaged(self) -> LinearScorer:
        return condensed_rule(self.draws.rule, self.count)

    @cached_property
    def band(self) -> LinearScorer:
        return condensed_rule(self.draws.rule, self.care * FOR_QUANTILES)

    def _with_gaps(self, seen: Seen, count: int) -> Scorer:
        if not seen.size:
            return self.draws.marginal(seen)
        if count not in self._for_gaps:
            self._for_gaps[count] = _for_gaps(self.draws, count)
        return self._for_gaps[count].marginal(seen)


def _for_gaps(draws: LinearDraws, count: int) -> LinearDraws | SpannedRule:
    draws = draws.with_density or draws
    is_wide = count * len(draws.units.kept) ** 2 > STORED_VALUES // 2
    if is_wide and isinstance(draws, ConjugateDraws):
        kept = evenly_spaced(max(count // 2, FOR_MEANS), len(draws))
        return SpannedRule.of(draws.units, draws.law, draws.pi[kept])
    return draws if is_wide or 2 * count > len(draws) else _mean_matched(draws, count)


def _mean_matched(draws: LinearDraws, count: int) -> SampledDraws:
    """A few draws of all the parameters, moved to have the means of all the draws.

    That takes the first-order Monte Carlo error out of every marginal at once.
    """
    units, kept = draws.units, evenly_spaced(count, len(draws))
    roots = draws.covariance_roots(kept, np.arange(len(units.kept)), np.random.default_rng(0))
    precisions = symmetric_inverse(roots.mT @ roots)
    own, wanted = np.linalg.cholesky([precisions.mean(axis=0), draws.mean_precision])
    roots = roots @ (own @ np.linalg.inv(wanted) * units.scale)

    def shifted(every: Floats) -> Floats:
        return every[kept] + (every.mean(axis=0) - every[kept].mean(axis=0))

    pi = np.exp(shifted(np.log(draws.pi)))
    return SampledDraws.of(units, pi, shifted(draws.mu), roots.mT @ roots)
