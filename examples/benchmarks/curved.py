"""Class covariances, Student tails and the stack."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import bayes_lda as bl
from examples.benchmarks.measure import Call, Row, duration, row, seconds, size, table, times

MODELS = {
    "Student": partial(bl.BayesianLDA, tails="student"),
    "QDA": bl.BayesianQDA,
    "Student QDA": partial(bl.BayesianQDA, tails="student"),
    "Stack": bl.BayesianStack,
}


def unequal(n: int, p: int, classes: int = 2, missing: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Classes whose spreads differ, so that ``BayesianQDA`` does not settle for LDA."""
    X, y = table(n, p, classes, missing)
    return X * (1 + y / (classes - 1))[:, None], y


def fits() -> Iterator[Row]:
    shapes = [(300, 10, 2, 0), (40, 3, 2, 0), (300, 10, 2, 0.1), (1000, 30, 4, 0)]
    for *shape, missing in [*shapes, (20_000, 5, 2, 0)]:
        X, y = unequal(*shape, missing)
        linear = seconds(partial(bl.BayesianLDA().fit, X, y))
        result = {"Input": size(*shape) + f", {missing:.0%} missing" * bool(missing)}
        result["LDA"] = duration(linear)
        for name, make in MODELS.items():
            taken = seconds(partial(make().fit, X, y))
            result[name] = f"{duration(taken)} ({times(taken / linear)})"
        yield result


def calls() -> Iterator[Row]:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("Student QDA", "Stack"):
            for shape in [(300, 10, 2), (2000, 20, 3)]:
                X, y = unequal(*shape)
                own = _calls(MODELS[name]().fit(X, y), X, y, Path(folder, "fit.nc"))
                timed = {label: duration(seconds(call)) for label, call in own.items()}
                columns[f"{name}, {size(*shape)}"] = timed
    yield from pd.DataFrame(columns).reset_index(names="Call").to_dict("records")


def _calls(fit: object, X: np.ndarray, y: np.ndarray, path: Path) -> dict[str, Call]:
    holed = np.where(np.arange(len(X))[:, None] % 50 == np.arange(X.shape[1]), np.nan, X)
    return {
        "`predict_proba`": partial(fit.predict_proba, X),
        "`predict_proba` with gaps": partial(fit.predict_proba, holed),
        "`predict_proba_interval`": partial(fit.predict_proba_interval, X),
        "`boundary_band`": partial(bl.boundary_band, fit),
        "`loo`": partial(bl.loo, fit, X, y),
        "`check_assumptions`": partial(bl.check_assumptions, fit, X, y),
        "`typicality`": partial(bl.typicality, fit, X),
        "`save`": partial(fit.save, path),
        "`load`": partial(bl.load, path),
    }


def plugin() -> Iterator[Row]:
    for shape in [(150, 4, 3), (10**6, 20, 2), (100_000, 100, 5)]:
        X, y = unequal(*shape)
        for kind, rows in {"array": X, "frame": pd.DataFrame(X).add_prefix("x")}.items():
            peers = {name: QuadraticDiscriminantAnalysis(solver=name) for name in ("svd", "eigen")}
            taken = {name: seconds(partial(peer.fit, rows, y)) for name, peer in peers.items()}
            fastest, ours = min(taken, key=taken.__getitem__), bl.PluginQDA()
            label = f"{size(*shape)}, {kind}"
            yield row("`fit`", label, partial(ours.fit, rows, y), fastest, taken[fastest])
        predict, theirs = (partial(fit.predict_proba, rows) for fit in (ours, peers[fastest]))
        yield row("`predict_proba`", label, predict, fastest, theirs)
