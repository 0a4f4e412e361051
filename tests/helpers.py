"""Simulated data, and comparisons in Monte Carlo standard errors."""

from dataclasses import replace
from functools import partial

import numpy as np
from arviz_stats.base import array_stats
from scipy.stats import multivariate_t, norm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

from bayes_lda import (
    BayesianLDA,
    BayesianQDA,
    BayesianStack,
    InverseWishartPrior,
    PluginLDA,
    PluginQDA,
)


def small_stack(draws=400, **settings):
    """One member of each kind of draws, on raw and on powered features."""
    members = [
        BayesianLDA(draws=draws, parameter_prior=InverseWishartPrior()),
        BayesianLDA(draws=draws),
        make_pipeline(
            StandardScaler(), PowerTransformer(), BayesianQDA(0.5, "student", draws=draws)
        ),
    ]
    return BayesianStack(members, **settings)


MAKERS = {
    "plugin": PluginLDA,
    "bayes": partial(BayesianLDA, draws=400),
    "plugin QDA": partial(PluginQDA, pooling=0.3),
    "QDA": partial(BayesianQDA, pooling=0.5, draws=400),
    "Student": partial(BayesianLDA, tails="student", draws=400),
    "stack": small_stack,
}


def simulate(sizes=(30, 30), p=3, distance=2.0, rho=0.5, seed=0):
    """Normal classes with correlated features, whose neighbouring means are `distance` apart."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    steps = rng.standard_normal((len(sizes), p))
    means = np.cumsum(distance * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)
    factor = np.linalg.cholesky(rho ** np.abs(np.subtract.outer(range(p), range(p))))
    return (means[y] + rng.standard_normal((len(y), p))) @ factor.T, y


def simulate_curved(sizes=(40, 30, 20), p=3, ratio=2.0, degrees=None, seed=0):
    """The same, but each class's sds are ``ratio`` times the last one's, and tails may be heavy."""
    X, y = simulate(sizes, p, seed=seed)
    means = X - simulate(sizes, p, distance=0, seed=seed)[0]
    gains = float(ratio) ** y[:, None]
    if degrees:
        gains /= np.sqrt(np.random.default_rng(seed + 1).chisquare(degrees, (len(y), 1)) / degrees)
    return means + gains * (X - means), y


def punch(X, share, seed=0):
    """X with a share of its cells missing completely at random."""
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def z_limit(comparisons):
    """The bound that so many standard normal scores all respect in 999 runs of 1,000."""
    return norm.isf(0.0005 / comparisons)


def assert_same_law(first, second):
    """Two sets of draws (chain, draw, ...) put equal mass below their pooled quantiles."""
    first, second = (np.reshape(part, (*part.shape[:2], -1)) for part in (first, second))
    pooled = np.concatenate([np.concatenate(first), np.concatenate(second)])
    cuts = np.quantile(pooled, [0.1, 0.5, 0.9], axis=0)
    shares, errors = [], []
    for draws in (first, second):
        below = np.moveaxis(1.0 * (draws[:, :, None] < cuts), (0, 1), (-2, -1))
        shares.append(below.mean(axis=(-2, -1)))
        errors.append(array_stats.mcse(below))
    z = (shares[0] - shares[1]) / np.hypot(*errors)
    assert np.abs(z).max() < z_limit(z.size)


def assert_same_posterior(first, second, names=("mu", "sigma", "coef", "intercept", "pi")):
    def draws(fit):
        parts = (fit.idata_["posterior"][name].values for name in names)
        return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=2)

    assert_same_law(draws(first), draws(second))


def parameter_draws(fit):
    """The proportions, means and covariances in idata_, with chains joined."""
    return [np.concatenate(fit.idata_["posterior"][name].values) for name in ("pi", "mu", "Sigma")]


def log_joint(x, pi, mu, Sigma):
    """(draws, classes): log p(observed cells of x, class), straight from the definition."""
    seen = ~np.isnan(x)
    offsets, block = x[seen] - mu[..., seen], Sigma[:, seen][:, :, seen]
    squares = np.vecdot(offsets, np.linalg.solve(block, offsets.mT).mT)
    return np.log(pi) - (squares + np.linalg.slogdet(2 * np.pi * block)[1][:, None]) / 2


def scipy_log_joint(x, pi, mu, Sigma, degrees=None):
    """(classes,): the same for one draw of any model, by SciPy."""
    seen = ~np.isnan(x)
    blocks = np.broadcast_to(Sigma, (len(pi), len(x), len(x)))[:, seen][:, :, seen]
    laws = (
        multivariate_t(mean[seen], block, df=degrees or np.inf)
        for mean, block in zip(mu, blocks, strict=True)
    )
    return np.log(pi) + [law.logpdf(x[seen]) for law in laws]


def each_draw(fit):
    """The arguments of ``scipy_log_joint`` for each draw in idata_."""
    posterior = fit.idata_["posterior"]
    names = [name for name in ("pi", "mu", "Sigma", "degrees_of_freedom") if name in posterior]
    return list(zip(*(np.concatenate(posterior[name].values) for name in names), strict=True))


def with_estimate(fit, **changes):
    return clone(fit).hold(replace(fit.fit_, estimate=replace(fit.fit_.estimate, **changes)))


def every_draw(fit):
    """A copy that predicts from all its draws, and so equals a brute-force twin to rounding."""
    return with_estimate(fit, chosen=fit.fit_.estimate.chosen | {"condensed": False})


def unwidened(fit):
    """The same, whose intervals are the plain posterior's."""
    return with_estimate(every_draw(fit), widening=1.0)
