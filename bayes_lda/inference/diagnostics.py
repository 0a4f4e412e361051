"""Convergence diagnostics, computed by ArviZ and judged here."""

from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from bayes_lda.draws.base import MATRICES, Draws, Variables
from bayes_lda.support.arrays import Floats, blocks
from bayes_lda.support.intervals import quantiles_of_sorted
from bayes_lda.support.printing import Printable, Section, listing

MAX_RHAT = 1.01
MIN_ESS = 400
MIN_BFMI = 0.3

# Each variable's R-hat and effective sizes, which a fit measures and its summary prints.
_measured: WeakKeyDictionary[Draws, dict[str, Floats]] = WeakKeyDictionary()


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
    columns : tuple of str
        The features whose draws mix too slowly, the worst first.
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
    columns: tuple[str, ...] = ()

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
        problems = []
        if self.chains < 2 and not exact:
            problems.append("R-hat needs at least two chains: raise chains.")
        if self.max_rhat >= MAX_RHAT and not exact:
            problems.append(
                f"R-hat is {self.max_rhat:.3f}, above {MAX_RHAT}, so the chains disagree: raise "
                "draws."
            )
        effective = self.chains * self.draws if exact else self.min_ess
        if not effective >= MIN_ESS:
            problems.append(
                f"The effective sample size of {self.slowest} is {effective:.0f}, under "
                f"{MIN_ESS}, so interval ends are noisy: raise draws."
            )
        if self.divergences:
            problems.append(
                f"{self.divergences} transitions diverged: raise target_accept towards 0.99, or "
                "use sampler='gibbs'."
            )
        if self.depth_limit_hits:
            problems.append(
                f"{self.depth_limit_hits} transitions hit the tree depth limit: raise tune, or use "
                "sampler='gibbs'."
            )
        if self.min_bfmi < MIN_BFMI:
            problems.append(
                f"BFMI is {self.min_bfmi:.2f}, under {MIN_BFMI}, so the tails are explored slowly: "
                "raise tune, or use sampler='gibbs'."
            )
        if problems and self.columns:
            problems.append(f"The columns that mix worst are {listing(self.columns)}.")
        return problems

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
    draws: Draws,
    features: list[str],
    stats: dict[str, np.ndarray],
    sampler: str,
    chains: int,
    thin: int = 1,
    variables: Variables | None = None,
) -> Diagnostics:
    """Diagnose the draws' variables, or these in their place. Each chain's draws come in turn."""
    from arviz_stats.base import array_stats

    are_own = variables is None
    variables = variables or draws.variables()
    variables = {name: value for name, value in variables.items() if name not in MATRICES}
    columns = [values.reshape(len(values), -1) for _, values in variables.values()]
    names = np.repeat(list(variables), [column.shape[1] for column in columns])
    # The position of each series' feature, or -1 if it has none.
    owners = np.concatenate(
        [
            np.resize(np.arange(len(features)) if dims[-1:] == ("feature",) else -1, values[0].size)
            for dims, values in variables.values()
        ]
    )
    series = np.ascontiguousarray(np.hstack(columns).T).reshape(len(names), chains, -1)
    varying = np.ptp(series, axis=(1, 2)) > 0
    partly_fixed = set(names[~varying])
    names = names[varying]
    owners = owners[varying]
    series = series[varying]
    figures = _in_blocks(series)
    if are_own:
        _measured[draws] = {name: figures[:, names == name] for name in set(names) - partly_fixed}
    rhat, bulk, tail = figures
    effective = np.minimum(bulk, tail)
    failing = ((effective < MIN_ESS) | (rhat >= MAX_RHAT)) & (owners >= 0)
    at_fault = owners[failing][np.argsort(effective[failing])]
    depth_hits = stats.get("maxdepth_reached", stats.get("reached_max_treedepth", 0))
    return Diagnostics(
        sampler=sampler,
        chains=chains,
        draws=series.shape[-1],
        thin=thin,
        max_rhat=float(rhat.max()),
        min_ess_bulk=float(bulk.min()),
        min_ess_tail=float(tail.min()),
        slowest=str(names[effective.argmin()]),
        divergences=int(np.sum(stats.get("diverging", 0))),
        depth_limit_hits=int(np.sum(depth_hits)),
        min_bfmi=float(array_stats.bfmi(stats["energy"]).min()) if "energy" in stats else np.nan,
        columns=tuple(features[j] for j in dict.fromkeys(at_fault.tolist())),
    )


def summary_columns(draws: Draws, name: str, run: Diagnostics) -> dict[str, Floats]:
    """The diagnostics in ArviZ's summary, for each entry of a variable."""
    values = draws.variables()[name][1]
    flat = np.ascontiguousarray(values.reshape(len(values), -1).T)
    series = flat.reshape(len(flat), run.chains, -1)
    are_independent = run.sampler == "exact"
    if are_independent:  # each draw counts in full, and an estimate of that would be noise
        rhat = np.ones(len(flat))
        bulk = tail = np.full(len(flat), float(len(values)))
    else:
        known = _measured.get(draws, {})
        rhat, bulk, tail = known[name] if name in known else _in_blocks(series)
    errors = [_errors(series[block], are_independent) for block in blocks(len(series), 16)]
    of_mean, of_sd = np.hstack(errors)
    return {
        "ess_bulk": bulk,
        "ess_tail": tail,
        "r_hat": rhat,
        "mcse_mean": of_mean,
        "mcse_sd": of_sd,
    }


def _errors(series: Floats, are_independent: bool) -> Floats:
    """The Monte Carlo errors of each series' mean and sd.

    The sd's is that of the mean square, by the delta method. ArviZ's own gives the same value, but
    spends half its time on fourth powers.
    """
    from arviz_stats.base import array_stats

    squares = np.square(series - series.mean(axis=(1, 2), keepdims=True))
    both = np.array([series, squares])
    if are_independent:
        of_mean, of_squares = both.std(axis=(2, 3), ddof=1) / np.sqrt(series[0].size)
    else:
        of_mean, of_squares = array_stats.mcse(both, method="mean")
    sds = np.sqrt(squares.sum(axis=(1, 2)) / (squares[0].size - 1))
    return np.array([of_mean, of_squares / (2 * sds)])


def _in_blocks(series: Floats) -> Floats:
    return np.hstack([_rank_diagnostics(series[block]) for block in blocks(len(series), 16)])


def _rank_diagnostics(series: Floats) -> Floats:
    """Rank-normalised R-hat, bulk ESS and tail ESS of each series (series, chains, draws).

    ArviZ would rank each series anew for each statistic, which takes longer than the sampling.
    Ranking here, once and for many series together, gives the same values, unless draws tie or a
    chain does not halve evenly.
    """
    from arviz_stats.base import array_stats

    flat = series.reshape(len(series), -1)
    order = np.argsort(flat)
    ordered = np.take_along_axis(flat, order, axis=1)
    if series.shape[2] % 2 or (ordered[:, 1:] == ordered[:, :-1]).any():
        with np.errstate(invalid="ignore", divide="ignore"):  # an indicator may be constant
            tail = array_stats.ess(series, method="tail", prob=(0.05, 0.95))
            return np.array([array_stats.rhat(series), array_stats.ess(series), tail])
    low, median, high = quantiles_of_sorted(ordered, (0.05, 0.5, 0.95))[..., None]
    scores = np.empty((2, *flat.shape))
    # Distances from the median fall and then rise along the sorted draws, so merging sorts them.
    folded = np.take_along_axis(order, np.argsort(np.abs(ordered - median), kind="stable"), axis=1)
    np.put_along_axis(scores, np.array([order, folded]), _normal_scores(flat.shape[1]), axis=-1)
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
