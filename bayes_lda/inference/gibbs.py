"""A blocked Gibbs sampler for the PyMC model's posterior, in batched NumPy.

``docs/samplers.md`` derives each step.
"""

import math

import numpy as np

from bayes_lda.arrays import Floats, group_by_pattern, symmetric_inverse, wishart_root
from bayes_lda.covariance import CovarianceDraws, storage_stride
from bayes_lda.data.gaps import Gaps
from bayes_lda.data.moments import Moments
from bayes_lda.inference.scaled_prior import ScaledPrior
from bayes_lda.progress import progress_bar

_WARMUP = 50


def longest_thinning(n_features: int) -> int:
    """The most sweeps a slowly mixing run spends on each draw: fewer where they cost more."""
    return int(np.clip(5e7 // n_features**3, 4, 32))


class GibbsSampler:
    """Independent walkers that sweep together, and keep their state from one run to the next.

    With few features a sweep costs the same for 4 walkers or 16, so several share each chain and
    their runs are laid end to end.

    Parameters
    ----------
    moments : Moments
        In standard units, with their gaps.
    start : Moments
        The same, completed. The walkers start scattered about its estimates.
    """

    def __init__(
        self,
        moments: Moments,
        start: Moments,
        prior: ScaledPrior,
        chains: int,
        draws: int,
        rng: np.random.Generator,
    ) -> None:
        p = self.p = moments.n_features
        self.prior, self.rng, self.n = prior, rng, float(moments.class_sizes.sum())
        most = 8 if p <= 6 and draws >= 800 else 4
        lanes = math.gcd(draws, most) if p <= 16 and not len(moments.gaps) else 1
        self.walkers, self.length = chains * lanes, draws // lanes

        # The prior density of Sigma: |Sigma|^(eta - 1) prod_j Sigma_jj^-power exp(-rate_j Sigma_jj)
        self.power, self.rate = prior.eta - 1 + p / 2, 0.5 / prior.sd_scale**2
        self.latent_rows = max(math.ceil(2 * p + 2 * prior.eta - self.n), 0)
        self.dof = self.n + self.latent_rows - p - 2 * prior.eta + 1

        roots = np.sqrt(moments.counts)[:, None]
        self.design, self.values = roots * prior.basis, roots * moments.means
        self.scatter, self.totals = moments.root.T @ moments.root, self.design.T @ self.values
        self.imputer = _Imputer(moments.gaps, prior.basis) if len(moments.gaps) else None

        guess, _ = prior.guess_covariance(start)
        self.covariance = guess * np.exp(rng.uniform(-1, 1, (self.walkers, 1, 1)))
        self.precision = symmetric_inverse(self.covariance)
        contrasts = np.linalg.solve(prior.basis, start.means)
        self.contrasts = np.tile(contrasts, (self.walkers, 1, 1))
        self.spread = np.exp(rng.uniform(-1, 1, self.walkers))

    def run(self, thin: int) -> tuple[Floats, Floats, CovarianceDraws]:
        """Warm up, then keep every ``thin``-th sweep: the means, coefficients and covariance."""
        total = self.walkers * self.length
        stride = storage_stride(total, self.p)
        means, coef = (np.empty((total, *self.contrasts.shape[1:])) for _ in range(2))
        variances = np.empty((total, self.p))
        matrices = np.empty((math.ceil(total / stride), self.p, self.p))
        starts = np.arange(self.walkers) * self.length
        with progress_bar("Gibbs sampling", _WARMUP + self.length) as bar:
            for step in range(-_WARMUP, self.length):
                for _ in range(thin):
                    self.sweep()
                bar.update()
                if step < 0:
                    continue
                slots = slice(step, None, self.length)
                means[slots] = self.prior.basis @ self.contrasts
                coef[slots] = means[slots] @ self.precision
                variances[slots] = self.covariance.diagonal(axis1=1, axis2=2)
                stored = (starts + step) % stride == 0
                matrices[(starts[stored] + step) // stride] = self.covariance[stored]
        return means, coef, CovarianceDraws(np.sqrt(variances), matrices, stride)

    def sweep(self) -> None:
        root, totals = np.linalg.cholesky(self.precision).mT, self.totals
        if self.imputer:
            filled = self.imputer.fill(self.contrasts, self.precision, root, self.rng)
            totals = totals + self.imputer.gaps.design.T @ filled
        self._draw_contrasts(totals, root)
        if self.prior.pooled.any():
            self._draw_spread(totals)
        residuals = self.values - self.design @ self.contrasts
        scatter = self.scatter + residuals.mT @ residuals
        if self.imputer:
            residuals = filled - self.imputer.gaps.design @ self.contrasts
            scatter += residuals.mT @ residuals
        if self.latent_rows:
            self._rescale(scatter)
            rows = wishart_root(self.rng, self.latent_rows, self.p, (self.walkers,))
            rows = rows @ np.linalg.cholesky(self.covariance).mT
            scatter += rows.mT @ rows
        self._draw_covariance(scatter)

    def _draw_contrasts(self, totals: Floats, root: Floats) -> None:
        prior, noise = self.prior, self.rng.standard_normal((2, *self.contrasts.shape))
        sds = prior.scale * np.where(prior.pooled, self.spread[:, None], 1)[..., None]
        pull = totals @ self.precision + noise[0] @ root + (prior.location / sds + noise[1]) / sds
        precision = np.repeat(self.precision[:, None], len(sds[0]), axis=1)
        precision.reshape(*sds.shape[:2], -1)[..., :: self.p + 1] += sds**-2
        self.contrasts = np.linalg.solve(precision, pull[..., None])[..., 0]

    def _draw_spread(self, totals: Floats) -> None:
        """Draw tau given the contrasts, then stretch both together, which weak data need."""
        rng, rate, pooled = self.rng, self.prior.spread_rate, self.contrasts[:, 1:]
        squares = np.square(pooled / self.prior.scale[1:]).sum(axis=(1, 2))
        variance = (rate + squares / 2) / rng.standard_gamma(1 + pooled[0].size / 2, self.walkers)

        weighted = pooled @ self.precision
        curvature = (weighted * pooled).sum(axis=(1, 2))
        slope = (weighted * totals[..., 1:, :]).sum(axis=(1, 2))
        proposal = (slope + rng.standard_normal(self.walkers) * np.sqrt(curvature)) / curvature
        factor = np.where(proposal > 0, proposal, 1)
        log_ratio = -3 * np.log(factor) - rate / variance * (factor**-2 - 1)
        factor[log_ratio < -rng.standard_exponential(self.walkers)] = 1
        self.spread = np.sqrt(variance) * factor
        pooled *= factor[:, None, None]

    def _rescale(self, scatter: Floats) -> None:
        """Reflect each log sd about its mode given the correlations, with a Metropolis check.

        Latent rows all but pin the sds, and this step, which does not see them, frees them.
        """
        coupling, rows = (self.precision * scatter).transpose(1, 0, 2).copy(), self.n - 1
        features = np.arange(self.p)
        own = coupling[features, :, features] / 2
        coupling[features, :, features] = 0
        penalty = (self.rate * self.covariance.diagonal(axis1=1, axis2=2)).T
        slack, width = self.rng.standard_exponential(own.shape), 8 * rows * own
        divisors = np.ones((self.walkers, self.p))
        for j in features:
            others = np.vecdot(coupling[j], divisors)
            mode = 2 * rows / (others + np.sqrt(others * others + width[j]))
            proposed = mode * mode
            squared = proposed * proposed
            loss = (squared - 1) * (own[j] - penalty[j] / squared) + (proposed - 1) * others
            np.copyto(divisors[:, j], proposed, where=rows * np.log(proposed) + slack[j] > loss)
        self.covariance = self.covariance / (divisors[:, None] * divisors[..., None])

    def _draw_covariance(self, scatter: Floats) -> None:
        """One Matsumoto-Yor step on the generalised inverse Gaussian conditional."""
        variances = self.covariance.diagonal(axis1=1, axis2=2)
        rates = self.rng.standard_gamma(self.power, variances.shape) / variances + self.rate
        first, second = wishart_root(self.rng, self.dof, self.p, (2, self.walkers))
        first /= np.sqrt(2 * rates)[:, None]
        second = np.linalg.solve(np.linalg.cholesky(scatter).mT, second.mT)
        self.precision = second @ second.mT + symmetric_inverse(first.mT @ first + self.covariance)
        self.covariance = symmetric_inverse(self.precision)


class _Imputer:
    """Draws the missing cells of the incomplete rows.

    Rows that the reduction of a pattern removed, or that a weight stands for, have no observed
    residual but still bring noise. A Bartlett factor supplies it in at most ``features`` rows.
    """

    def __init__(self, gaps: Gaps, basis: Floats) -> None:
        p = gaps.values.shape[1]
        parts, ladders = [Gaps(gaps.design @ basis, gaps.values, gaps.counts)], []
        for rows in group_by_pattern(gaps.missing):
            dof = round(gaps.counts[rows].sum() - len(rows), 6)
            if dof < p and (dof < 0 or dof % 1):
                raise ValueError(
                    "Rows with missing cells need whole numbers as sample_weight in the Gibbs "
                    "sampler. Round the weights, or use sampler='nuts'."
                )
            if size := min(math.ceil(dof), p):
                blank = np.tile(np.where(gaps.missing[rows[0]], np.nan, 0), (size, 1))
                parts.append(Gaps(np.zeros((size, len(basis))), blank, np.zeros(size)))
                ladders += [(position, dof - position) for position in range(size)]
        self.gaps = Gaps.stack(parts)
        self.spare = np.arange(len(gaps), len(self.gaps))
        self.diagonal = np.array([position for position, _ in ladders], dtype=int)
        self.dofs = np.array([dof for _, dof in ladders])

    def fill(
        self, contrasts: Floats, precision: Floats, root: Floats, rng: np.random.Generator
    ) -> Floats:
        noise = rng.standard_normal((len(root), *self.gaps.values.shape))
        noise[:, self.spare] *= np.arange(root.shape[-1]) > self.diagonal[:, None]
        chi_squares = rng.chisquare(self.dofs, (len(root), len(self.dofs)))
        noise[:, self.spare, self.diagonal] = np.sqrt(chi_squares)
        residuals = self.gaps.residuals(contrasts, precision, noise @ root)
        return self.gaps.design @ contrasts + residuals
