"""Calls one step off the common paths, in units of one default fit at 1,000 x 30."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import bayes_lda as bl
from examples.benchmarks.measure import Call, Row, duration, seconds, size, table
from examples.studies.tables import load, split

_WIDE_ROWS = 20


def cliffs() -> Iterator[Row]:
    unit = seconds(partial(bl.BayesianLDA().fit, *table(1000, 30)), 2)
    yield {"Call": "`fit`", "Input": size(1000, 30), "Time": duration(unit), "Fits": "1"}
    for name, shape, call, count in calls():
        taken = seconds(call) / count
        yield {"Call": name, "Input": shape, "Time": duration(taken), "Fits": f"{taken / unit:.2g}"}


def calls() -> Iterator[tuple[str, str, Call, int]]:
    """Each call's name and input, the call, and what to divide its time by."""
    X, y = table(5000, 40, missing=0.1)
    fit, shape = bl.BayesianLDA().fit(X, y), f"{size(*X.shape)}, 10% missing"
    yield "`fit`", shape, partial(bl.BayesianLDA().fit, X, y), 1
    yield "`predict_proba`", shape, partial(fit.predict_proba, X), 1
    yield "`predict_proba_interval`", shape, partial(fit.predict_proba_interval, X), 1
    complete = bl.BayesianLDA().fit(*table(5000, 40))
    yield "`predict_proba`, fitted without gaps", shape, partial(complete.predict_proba, X), 1

    fit = bl.BayesianLDA().fit(*table(100, 2000))
    rows = table(_WIDE_ROWS, 2000, missing=0.1)[0]
    shape = "2,000 features, 10% missing"
    yield "`predict_proba`, a row", shape, partial(fit.predict_proba, rows), _WIDE_ROWS
    yield "`explain`, a row", shape, partial(bl.explain, fit, rows), _WIDE_ROWS

    for name, n in [("Tecator / 4", 60), ("Tecator", 150)]:
        X, y = load(name)
        X, y = (part[split(X, y, n, 0)[0]] for part in (X, y))
        yield "`fit`", f"Tecator, {size(*X.shape)}", partial(bl.BayesianLDA().fit, X, y), 1
    X, y = np.random.default_rng(0).standard_normal((60, 250)), np.arange(60) % 2
    yield "`fit`", f"noise, {size(*X.shape)}", partial(bl.BayesianLDA().fit, X, y), 1

    for shape in [(1500, 120), (10_000, 20, 4), (80, 3000, 4)]:
        X, y = table(*shape)
        yield "`loo`, posterior", size(*shape), partial(bl.loo, bl.BayesianLDA().fit(X, y), X, y), 1
    X, y = table(6000, 4)
    X[0, 0] = np.nan
    fit = bl.PluginLDA().fit(X, y)
    yield "`loo`, plug-in", f"{size(*X.shape)}, one gap", partial(bl.loo, fit, X, y), 1

    for shape in [(10_000, 20, 4), (2500, 5, 50)]:
        fit = bl.BayesianLDA().fit(*table(*shape))
        yield "`boundary_band`", size(*shape), partial(bl.boundary_band, fit), 1
    shape = 4000, 5, 400
    yield "`summary`", size(*shape), bl.BayesianLDA().fit(*table(*shape)).summary, 1

    X, y = table(200_000, 25)
    fit = bl.BayesianLDA().fit(X[:1000], y[:1000])
    yield "`predict_proba_interval`", size(*X.shape), partial(fit.predict_proba_interval, X), 1
