"""Prediction, bands and every other call on a fit."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer

import bayes_lda as bl
from examples.benchmarks.measure import Row, row, seconds, size, table
from examples.studies.tables import load

PROC = """
suppressMessages(library(pROC))
rows <- read.csv(commandArgs(TRUE)[1], header = FALSE)
curve <- roc(rows$V1, rows$V2, direction = "<", quiet = TRUE)
grid <- seq(0, 1, length.out = 201)
cat(system.time(ci.se(curve, grid, boot.n = 2000, progress = "none"))[["elapsed"]])
"""


def proc_seconds(y: np.ndarray, scores: np.ndarray) -> float | None:
    """How long pROC's band takes on these scores, or None without R and pROC."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "band.R"), Path(folder, "rows.csv")
        script.write_text(PROC)
        np.savetxt(rows, np.column_stack([y, scores]), delimiter=",")
        run = subprocess.run(["Rscript", script, rows], capture_output=True, text=True)
    return None if run.returncode else float(run.stdout)


def expression(fit: bl.BayesianLDA, X: np.ndarray) -> np.ndarray:
    """The probabilities as one NumPy expression over all the draws."""
    coef, intercept = (
        np.concatenate(fit.idata_["posterior"][v].values) for v in ("coef", "intercept")
    )
    ones, weights = np.column_stack([X, np.ones(len(X))]), np.dstack([coef, intercept]).T
    if len(fit.classes_) == 2:
        return expit(ones @ weights[:, 0]).mean(axis=1, keepdims=True)
    return softmax(np.tensordot(ones, weights, 1), axis=1).mean(axis=2)


def against_numpy(n: int, p: int, classes: int) -> Iterator[Row]:
    X, y = table(n, p, classes)
    fit, other = (bl.BayesianLDA(random_state=seed).fit(X[:300], y[:300]) for seed in (0, 1))
    some = X[-1000:]
    expected = expression(fit, some)
    ours = fit.predict_proba(some)[:, -expected.shape[1] :]
    gaps = (np.sqrt(np.mean((own - expected) ** 2)) for own in (ours, expression(other, some)))
    peer = "NumPy ({:.0e}; {:.0e})".format(*gaps)
    taken = seconds(partial(expression, fit, X))
    for name in ("predict_proba", "predict"):
        yield row(f"`{name}`", size(n, p, classes), partial(getattr(fit, name), X), peer, taken)


def against_peers() -> Iterator[Row]:
    # With more rows, the peer's time would go to finding gigabytes of memory.
    for shape in [(10_000, 10, 2), (10_000, 30, 2), (2500, 10, 4)]:
        yield from against_numpy(*shape)

    X, y = table(100_000, 10)
    fit = bl.BayesianLDA().fit(X[:300], y[:300])
    X, y = X[-10_000:], y[-10_000:]
    proc = proc_seconds(y, fit.decision_function(X))
    yield row("`roc_band`", size(*X.shape), partial(bl.roc_band, fit, X, y), "pROC `ci.se`", proc)

    X, y = table(2000, 10)
    plugin = bl.PluginLDA().fit(X, y)

    def refits() -> list[np.ndarray]:
        fits = (bl.PluginLDA().fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y)))
        return [other.predict_proba(x[None]) for other, x in zip(fits, X, strict=True)]

    yield row("`loo`, plug-in", size(*X.shape), partial(bl.loo, plugin, X, y), "refits", refits)

    X, y = load("ad_data")
    forward = SequentialFeatureSelector(
        LinearDiscriminantAnalysis(), n_features_to_select=5, scoring="roc_auc"
    )
    ours, theirs = partial(bl.PanelSelector().fit, X, y), partial(forward.fit, X, y)
    yield row(
        "`PanelSelector.fit`", f"ad_data, {size(*X.shape)}", ours, "forward selection", theirs
    )


def every_call() -> Iterator[Row]:
    shapes = [(200, 3, 2), (10_000, 20, 4)]
    small, large = (list(_calls(*shape)) for shape in shapes)
    for first, second in zip(small, large, strict=True):
        cells = (f"{result['Time']}, {result['Peak MB']} MB" for result in (first, second))
        yield {"Call": first["Call"], **dict(zip((size(*s) for s in shapes), cells, strict=True))}


def _calls(n: int, p: int, classes: int) -> Iterator[Row]:
    X, y = table(n, p, classes)
    bayes, plugin = bl.BayesianLDA().fit(X, y), bl.PluginLDA().fit(X, y)
    holed = np.where(np.arange(n)[:, None] % 50 == np.arange(p), np.nan, X)
    groups = np.arange(n) % 20
    pipeline = make_pipeline(PowerTransformer(), bl.BayesianLDA()).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit.nc")
        calls = {
            "`predict_proba`": lambda: bayes.predict_proba(X),
            "`predict_proba` with gaps": lambda: bayes.predict_proba(holed),
            "`predict` with costs": lambda: bayes.predict(X, costs=1 - np.eye(classes)),
            "`predict_proba_interval`": lambda: bayes.predict_proba_interval(X),
            "`transform`": lambda: bayes.transform(X),
            "`with_priors`": lambda: bayes.with_priors(np.full(classes, 1 / classes)),
            "`thinned`": lambda: bayes.thinned(200),
            "`summary`": bayes.summary,
            "`partial_fit`, plug-in": lambda: bl.PluginLDA().fit(X, y).partial_fit(X, y),
            "`boundary_band`": lambda: bl.boundary_band(bayes),
            "`boundary_band`, simultaneous": lambda: bl.boundary_band(bayes, simultaneous=True),
            "`roc_band`": lambda: bl.roc_band(bayes, X, y, positive=1),
            "`operating_point`": lambda: bl.operating_point(bayes, X, y, positive=1),
            "`auc_difference`": lambda: bl.auc_difference(bayes, plugin, X, y, positive=1),
            "`calibration`": lambda: bl.calibration(bayes, X, y, positive=1),
            "`operating_point` for a target": lambda: bl.operating_point(
                bayes, X, y, positive=1, sensitivity=0.9
            ),
            "`roc_band` with groups": lambda: bl.roc_band(bayes, X, y, positive=1, groups=groups),
            "`confusion`": lambda: bl.confusion(bayes, X, y),
            "`from_scores`": lambda: bl.from_scores(y == 1, X[:, 0]),
            "`cross_predict`, plug-in": lambda: bl.cross_predict(plugin, X, y),
            "`cross_predict`, posterior": lambda: bl.cross_predict(bayes, X, y),
            "`loo` of 20 groups, posterior": lambda: bl.loo(bayes, X, y, groups=groups),
            "`PanelSelector.fit`": lambda: bl.PanelSelector().fit(X, y),
            "`predict_proba_draws`, 200 rows": lambda: bayes.predict_proba_draws(X[:200]),
            "`likelihood_ratio`": lambda: bl.likelihood_ratio(bayes, X, 0, 1),
            "`explain`": lambda: bl.explain(bayes, X),
            "`explain` with gaps": lambda: bl.explain(bayes, holed),
            "`class_distances`": lambda: bl.class_distances(bayes, X),
            "`simulate`": lambda: bayes.simulate(n),
            "`simulate` from the prior": lambda: bayes.simulate(n, prior=True),
            "`boundary_band` of a pipeline": lambda: bl.boundary_band(pipeline),
            "`compare`": lambda: bl.compare(plugin, bayes, X, y),
            "`loo`, plug-in": lambda: bl.loo(plugin, X, y),
            "`loo`, posterior": lambda: bl.loo(bayes, X, y),
            "`pointwise_idata`": lambda: bl.pointwise_idata(bayes, X, y),
            "`canonical`": lambda: bl.canonical(bayes),
            "`check_assumptions`": lambda: bl.check_assumptions(bayes, X, y),
            "`typicality`": lambda: bl.typicality(bayes, X),
            "`build_model`": lambda: bl.build_model(X, y),
            "`from_idata`": lambda: bl.BayesianLDA.from_idata(bayes.idata_, X, y),
            "`save`": lambda: bayes.save(path),
            "`load`": lambda: bl.load(path),
        }
        yield from (row(name, "", call) for name, call in calls.items())
