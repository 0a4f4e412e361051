"""The plug-in fit beside scikit-learn's."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bayes_lda import PluginLDA
from examples.benchmarks.measure import Row, duration, row, seconds, size, table, times


def fits() -> Iterator[Row]:
    shapes = [
        (150, 4, 3),
        (5000, 10, 2),
        (10**6, 2, 2),
        (10**6, 20, 2),
        (150_000, 160, 7),
        (200_000, 200, 2),
        (100_000, 50, 40),
    ]
    for shape in shapes:
        X, y = table(*shape)
        for kind, rows in {"array": X, "frame": pd.DataFrame(X).add_prefix("x")}.items():
            peers = {
                solver: seconds(partial(LinearDiscriminantAnalysis(solver=solver).fit, rows, y))
                for solver in ("svd", "lsqr", "eigen")
            }
            fit, fastest = partial(PluginLDA().fit, rows, y), min(peers, key=peers.__getitem__)
            result = row("`fit`", f"{size(*shape)}, {kind}", fit, fastest, peers[fastest])
            yield result | {"Against its default": times(peers["svd"] / seconds(fit))}


def predictions() -> Iterator[Row]:
    for shape in [
        (150, 4, 3),
        (10_000, 10, 2),
        (10**6, 2, 2),
        (10**6, 20, 2),
        (10**6, 20, 5),
        (100_000, 200, 2),
    ]:
        X, y = table(*shape)
        for kind, rows in {"array": X, "frame": pd.DataFrame(X).add_prefix("x")}.items():
            ours, theirs = (
                partial(estimator.fit(rows, y).predict_proba, rows)
                for estimator in (PluginLDA(), LinearDiscriminantAnalysis(solver="lsqr"))
            )
            yield row("`predict_proba`", f"{size(*shape)}, {kind}", ours, "scikit-learn", theirs)


def imports() -> Iterator[Row]:
    ours, theirs = (
        seconds(partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True), 5)
        for name in ("bayes_lda", "sklearn.discriminant_analysis")
    )
    yield {
        "`import bayes_lda`": duration(ours),
        "Importing scikit-learn's LDA": duration(theirs),
        "Ratio": f"{ours / theirs:.2f}",
    }
