"""The conjugate posterior's scores for rows with gaps, among thousands of features (eq. 33).

A row's scores need only the precision's form on the span of the class means and that row. So each
pattern of gaps takes inner products, and draws no coefficient.
"""

import numpy as np

from bayes_lda.data.seen import Seen
from bayes_lda.draws.conjugate import ConjugateDraws
from bayes_lda.draws.scorer import FunctionScorer, Scorer
from bayes_lda.support.arrays import Floats, evenly_spaced
from bayes_lda.support.randomness import wishart_root

_MOST_GAPS = 2000
_MOST_PRODUCT = 1e10  # past this, taking away the missing cells' share would cost too many digits
_MOST_VALUES = 2**23


class WideGaps:
    """Draws in mirrored pairs, which have no first-order Monte Carlo error between them."""

    def __init__(self, draws: ConjugateDraws, pairs: int) -> None:
        self.draws, self.law = draws, draws.law
        n_classes, p = self.law.location.shape
        count = min(pairs, len(draws) // 2, max(_MOST_VALUES // (n_classes * p), 32))
        kept = evenly_spaced(count, len(draws))
        offsets = draws.units.to_standard(draws.mu[kept]) - self.law.location
        # The location's rows come first, and then each draw's offsets from them.
        self.white = self.law.scale.power(np.concatenate([self.law.location[None], offsets]), -0.5)
        self.pulls = self.law.scale.power(self.white, -0.5).reshape(-1, p).T.copy()
        self.products = _products(self.white)
        log_pi = np.log(draws.pi)
        spread = log_pi[kept] - log_pi.mean(axis=0)
        self.log_pi = log_pi.mean(axis=0) + np.concatenate([spread, -spread])

    def marginal(self, seen: Seen) -> Scorer:
        law, n_classes = self.law, self.draws.n_classes
        missing = np.flatnonzero(~seen.observed)
        is_plain = seen.size > 2 * n_classes and not len(seen.combinations)
        if not is_plain or len(missing) > _MOST_GAPS or self.products.max() > _MOST_PRODUCT:
            return self.draws.marginal(seen)
        # SciPy's triangular solves have their own BLAS, whose threads would fight with NumPy's.
        whitener = np.linalg.inv(np.linalg.cholesky(law.scale.inverse_block(missing)))
        hidden = whitener @ self.pulls[missing]
        products = self.products - _products(hidden.T.reshape(-1, n_classes, len(missing)))

        # Each draw's means and its scatter's extra rows, as combinations of location and offsets.
        signs = np.repeat([1.0, -1.0], len(products))[:, None, None]
        identity = np.eye(n_classes) * np.ones_like(signs)
        drawn = np.dstack([identity, signs * identity])
        extra = law.mixing @ np.dstack([0 * identity, identity])
        products = np.concatenate([products, products])
        shrunk = np.linalg.solve(np.linalg.cholesky(identity + extra @ products @ extra.mT), extra)
        means = drawn - drawn @ products @ shrunk.mT @ shrunk
        gram = means @ products @ drawn.mT
        root = np.linalg.cholesky(gram)
        coordinates = np.linalg.solve(root, means)

        rng = np.random.default_rng(law.seed)
        noise = wishart_root(rng, law.spare_dof + seen.size, n_classes + 1, (len(signs) // 2,))
        wishart = np.concatenate([noise.mT @ noise] * 2)
        within = root @ wishart[:, :-1, :-1]
        across = signs * root @ wishart[:, :-1, -1:]
        constants = (self.log_pi - np.vecdot(within, root) / 2)[..., None]

        def scores(X: Floats) -> Floats:
            # At its conditional mean, a missing cell adds nothing to any product.
            rows = self.draws.units.standardise(X)
            pulls = law.scale.power(rows, -1)[:, missing]
            rows[:, missing] -= pulls @ whitener.T @ whitener
            white = law.scale.power(rows, -0.5)
            vectors = self.white.reshape(-1, white.shape[1])
            inner = (vectors @ white.T).reshape(-1, n_classes, len(X))
            inner = np.hstack([np.broadcast_to(inner[0], inner[1:].shape), inner[1:]])
            inner = np.concatenate([inner, inner])
            along = coordinates @ inner
            rest = np.vecdot(white, white) - np.square(shrunk @ inner).sum(axis=1)
            rest = np.sqrt(np.maximum(rest - np.square(along).sum(axis=1), 0))
            return (within @ along + across * rest[:, None] + constants).T

        return FunctionScorer(scores, len(signs), n_classes)


def _products(vectors: Floats) -> Floats:
    """The inner products of the first of (1 + draws, classes, size) and each other, stacked."""
    first, others = vectors[0], vectors[1:]
    cross = (others.reshape(-1, others.shape[2]) @ first.T).reshape(len(others), len(first), -1)
    own = np.broadcast_to(first @ first.T, cross.shape)
    return np.block([[own, cross.mT], [cross, others @ others.mT]])
