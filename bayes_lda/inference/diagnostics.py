"""Convergence diagnostics, computed by ArviZ and judged here."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from bayes_lda.draws.base import Variables
from bayes_lda.support.arrays import Floats, blocks
from bayes_lda.support.intervals import quantiles
from bayes_lda.support.printing import Printable, Section

MAX_RHAT = 1.01
MIN_ESS = 400
MIN_BFMI = 0.3


@dataclass(frozen=True, repr=False)
class Diagnostics(Printable):
    """Whether a posterior's draws can be trusted.

    Attributes
    ----------
    sampler : str
        ``"gibbs"``, ``"nuts"``, ``"exact"``, or ``"external"`` for draws made by the user.
    chains, draws, thin : int
        ``draws`` were kept from each chain, one every ``thin`` sweeps.
    max_rhat, min_ess_bulk, min_ess_tail : float
        The worst over the proportions, means, sds, coefficients and intercepts.
    slowest : str
        The variable with the least effective sample size.
    divergences, depth_limit_hits : int
        For NUTS; otherwise zero.
    min_bfmi : float
        For NUTS; otherwise NaN.
    """

    sampler: str
    chains: int
    draws: int
    thin: int
    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    slowest: str
    divergences: int
    depth_limit_hits: int
    min_bfmi: float

    @property
    def min_ess(self) -> float:
        """The lesser of the bulk and tail effective sample sizes."""
        return min(self.min_ess_bulk, self.min_ess_tail)

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """Each failed check, with what to change."""
        exact = self.sampler == "exact"
        checks = {
            "R-hat needs at least two chains: raise chains.": self.chains < 2 and not exact,
            f"R-hat is {self.max_rhat:.3f}, above {MAX_RHAT}, so the chains disagree: raise "
            "draws.": self.max_rhat >= MAX_RHAT and not exact,
            f"The effective sample size of {self.slowest} is {self.min_ess:.0f}, under {MIN_ESS}, "
            "so interval ends are noisy: raise draws.": (
                self.chains * self.draws < MIN_ESS if exact else not self.min_ess >= MIN_ESS
            ),
            f"{self.divergences} transitions diverged: raise target_accept towards 0.99, or use "
            "sampler='gibbs'.": self.divergences > 0,
            f"{self.depth_limit_hits} transitions hit the tree depth limit: raise tune, or use "
            "sampler='gibbs'.": self.depth_limit_hits > 0,
            f"BFMI is {self.min_bfmi:.2f}, under {MIN_BFMI}, so the tails are explored slowly: "
            "raise tune, or use sampler='gibbs'.": self.min_bfmi < MIN_BFMI,
        }
        return [message for message, failed in checks.items() if failed]

    def _sections(self) -> list[Section]:
        run = f"{self.sampler}, {self.chains} chains x {self.draws:,} draws"
        run += f", one every {self.thin} sweeps" * (self.thin > 1)
        figures = (
            f"R-hat at most {self.max_rhat:.3f}; effective draws at least "
            f"{self.min_ess_bulk:,.0f} (bulk) and {self.min_ess_tail:,.0f} (tail)"
        )
        if not np.isnan(self.min_bfmi):
            figures += f"; {self.divergences} divergences; BFMI at least {self.min_bfmi:.2f}"
        return [f"{'Converged' if self.ok else 'NOT converged'} ({run})", figures, *self.problems]


def diagnose(
    variables: Variables, stats: dict[str, np.ndarray], sampler: str, chains: int, thin: int = 1
) -> Diagnostics:
    """Diagnose ``variables``, whose first axis runs through each chain's draws in turn."""
    from arviz_stats.base import array_stats

    variables = {name: value for name, value in variables.items() if name != "Sigma"}
    columns = [values.reshape(len(values), -1) for _, values in variables.values()]
    names = np.repeat(list(variables), [column.shape[1] for column in columns])
    series = np.ascontiguousarray(np.hstack(columns).T).reshape(len(names), chains, -1)
    varying = np.ptp(series, axis=(1, 2)) > 0
    names, series = names[varying], series[varying]
    pieces = [_rank_diagnostics(series[block]) for block in blocks(len(series), 16)]
    rhat, bulk, tail = np.hstack(pieces)
    depth_hits = stats.get("maxdepth_reached", stats.get("reached_max_treedepth", 0))
    return Diagnostics(
        sampler=sampler,
        chains=chains,
        draws=series.shape[-1],
        thin=thin,
        max_rhat=float(rhat.max()),
        min_ess_bulk=float(bulk.min()),
        min_ess_tail=float(tail.min()),
        slowest=str(names[np.minimum(bulk, tail).argmin()]),
        divergences=int(np.sum(stats.get("diverging", 0))),
        depth_limit_hits=int(np.sum(depth_hits)),
        min_bfmi=float(array_stats.bfmi(stats["energy"]).min()) if "energy" in stats else np.nan,
    )


def _rank_diagnostics(series: Floats) -> Floats:
    """Rank-normalised R-hat, bulk ESS and tail ESS of each series (series, chains, draws).

    ArviZ would rank each series anew for each statistic, which takes longer than the sampling.
    Ranking here, once and for many series together, gives the same values.
    """
    from arviz_stats.base import array_stats

    flat = series.reshape(len(series), -1)
    low, median, high = quantiles(flat, (0.05, 0.5, 0.95))[..., None]
    scores = np.empty((2, *flat.shape))
    order = np.argsort([flat, np.abs(flat - median)])
    np.put_along_axis(scores, order, _normal_scores(flat.shape[1]), axis=-1)
    scores = scores.reshape(2, *series.shape)
    below = np.reshape([flat <= low, flat <= high], scores.shape)
    rhat = np.full(len(series), np.nan)
    if series.shape[1] > 1:
        rhat = array_stats.rhat(scores, method="split").max(axis=0)
    tail = array_stats.ess(below.astype(float), method="mean").min(axis=0)
    return np.array([rhat, array_stats.ess(scores[0], method="mean"), tail])


@lru_cache(maxsize=1)
def _normal_scores(count: int) -> Floats:
    return ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4))
