"""The classical quadratic rule: a point estimate of each class's own covariance (eq. 25)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lda.data.completion import complete
from bayes_lda.data.moments import Moments
from bayes_lda.data.reduction import Needs
from bayes_lda.data.seen import Seen
from bayes_lda.data.training import Training
from bayes_lda.data.validation import NotEnoughDataError
from bayes_lda.draws.base import Draws
from bayes_lda.draws.class_point import ClassPointEstimate
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.inference.plugin import check_covariance_settings
from bayes_lda.model.principal import linear_shrinkage
from bayes_lda.model.priors import check_pooling
from bayes_lda.support.arrays import CACHE_VALUES, Floats, Indices, blocks, triangular_root
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.printing import listing

MAX_POOLED_VALUES = 2**27

_FLAT = 1e-6  # an sd that is rounding error, in standard units


@dataclass(frozen=True)
class ClassPlugIn(Method):
    """A ``PluginQDA``'s settings."""

    kind = "class plug-in"

    covariance: str
    pooling: float
    shrinkage: Any

    def __post_init__(self) -> None:
        check_covariance_settings(self.covariance, self.shrinkage)
        check_pooling(self.pooling)

    @property
    def needs(self) -> Needs:
        return Needs(by_class=True)

    def estimate(self, training: Training) -> Estimate:
        moments = training.moments
        if self.pooling and len(moments.counts) * moments.root.size > MAX_POOLED_VALUES:
            raise ValueError(
                f"{len(moments.counts):,} pooled covariances of {moments.n_features:,} features "
                f"would hold over {MAX_POOLED_VALUES:,} values. Use PluginLDA(shrinkage='auto')."
            )
        divisors = self._divisors(moments)
        shared_root = moments.root / np.sqrt(divisors.sum())
        borrowed = self._borrowed(divisors)
        means, estimates, intensities = moments.means.copy(), [], []
        for k, dof in enumerate(self.class_dofs(moments)):
            root = shared_root
            if self.pooling < 1:
                own = complete(training.table.parts[k], training.names)
                means[k], root = own.means[0], own.root
                if borrowed:
                    root = triangular_root(root, np.sqrt(borrowed) * shared_root)
                root = root / np.sqrt(max(divisors[k], 0) + borrowed or 1)
            intensity = self._intensity(root, dof)
            level = np.square(root).sum() / root.shape[1]
            # Sums depend on memory order in their last bit, and a loaded fit must match to the bit.
            root = np.ascontiguousarray(np.sqrt(1 - intensity) * root)
            estimates.append(FactoredCovariance(root, float(intensity * level)))
            intensities.append(intensity)
            self._refuse_singular(estimates[-1], training, k)
        mu = training.units.restore(means)[None].copy()
        draws = ClassPointEstimate(training.units, training.shares[None], mu, estimates)
        return Estimate(draws, {"shrinkage": np.array(intensities)})

    def class_dofs(self, moments: Moments) -> Floats:
        """The degrees of freedom behind each class's covariance."""
        own = np.maximum(moments.counts - 1, 0)
        return np.minimum(own + self._borrowed(own), moments.dof)

    def left_out_scores(
        self, training: Training, draws: Draws, X: Floats, codes: Indices, removed: Floats
    ) -> Floats:
        """Downdate the row's own class, where no other class's covariance has a part of it."""
        scores = super().left_out_scores(training, draws, X, codes, removed)
        if self.pooling or self.shrinkage or training.table.has_gaps:
            return scores
        counts, p = training.moments.counts, training.moments.n_features
        metric = draws.metric(Seen.everything(p))
        for block in blocks(len(X), CACHE_VALUES // p):
            squares = metric.squares(X[block])[..., 0]
            scores[block] = np.log(draws.pi) - (squares + metric.log_determinants.T) / 2
            own, weight = (np.arange(len(squares)), codes[block]), removed[block]
            divisor = self._divisors(training.moments)[codes[block]]
            inflation = counts[codes[block]] / (counts[codes[block]] - weight)
            remaining = 1 - weight * inflation * squares[own] / divisor
            remaining[remaining < 1e-6] = np.nan
            kept = np.where(np.isnan(remaining), np.nan, 1 - weight / divisor)
            moved = squares[own] * (kept * inflation**2 / remaining - 1)
            scores[block][own] -= (moved + np.log(remaining) - p * np.log(kept)) / 2
        return scores

    def _divisors(self, moments: Moments) -> Floats:
        return moments.counts - (self.covariance == "unbiased")

    def _borrowed(self, rows: Floats) -> float:
        """At pooling 1/2, the shared covariance counts for as many rows as an average class has."""
        return rows.mean() * self.pooling / (1 - self.pooling) if self.pooling < 1 else np.inf

    def _intensity(self, root: Floats, dof: float) -> float:
        if self.shrinkage != "auto":
            return float(self.shrinkage or 0)
        p, gram = root.shape[1], root @ root.T
        if dof < 2 or not gram.any():
            return 1.0
        return linear_shrinkage(np.square(gram * p / np.trace(gram)).sum(), p, dof)

    def _refuse_singular(self, covariance: FactoredCovariance, training: Training, k: int) -> None:
        if covariance.ridge > _FLAT**2:
            return
        p, rows = training.moments.n_features, training.moments.counts[k]
        label = listing(training.classes[[k]])
        names = np.array(training.names, dtype=object)
        remedy = "Use pooling=0.5, which borrows from the other classes, or BayesianQDA."
        flat = training.table.parts[k].observed[2] < _FLAT
        variances, axes = covariance.spectrum
        firm = axes[variances > _FLAT**2]
        if self.pooling == 0 and rows <= p:
            size = "1 row" if rows == 1 else f"{rows:.3g} rows"
            size = size if training.table.weights.whole else f"weights worth {size}"
            cause = f"Class {label} has {size}, and a covariance of its own needs {p + 1}."
        elif self.pooling == 0 and flat.any():
            cause = f"Column {listing(names[flat])} is constant in class {label}."
        elif len(firm) < p:
            involved = np.square(firm).sum(axis=0) < 1 - 1e-4
            cause = f"Columns {listing(names[involved])} are collinear in class {label}."
        else:
            return
        if training.rank < p:
            remedy = "Even the shared covariance is singular: use pooling=0.5, shrinkage='auto'."
        raise NotEnoughDataError(f"{cause} {remedy}")
