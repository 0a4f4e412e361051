"""How often is noise called signal, when features are selected or rows come in groups?"""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_lda as bl
from examples.common import publish
from examples.studies.intervals import REPLICATES
from examples.studies.short_runs import gather
from examples.studies.tables import load


def is_signal(scores: bl.Scores) -> bool:
    return bl.roc_band(scores, draws=REPLICATES).auc.lower > 0.5


def shuffled_trial(name: str, seed: int, with_panel: bool) -> list[dict]:
    """Sixty rows of a wide table, with labels that have nothing to do with them."""
    rng = np.random.default_rng(seed)
    X = rng.permutation(load(name)[0])[:60]
    X, y = X[:, np.ptp(X[:50], axis=0) * np.ptp(X[10:], axis=0) > 0], np.arange(60) % 2
    pipeline = make_pipeline(SelectKBest(k=5), bl.PluginLDA()).fit(X, y)
    selected = pipeline[:-1].transform(X)
    scores = {
        "`SelectKBest` first, then `loo` (wrong)": bl.loo(pipeline[-1], selected, y),
        "`SelectKBest` inside `loo`": bl.loo(pipeline, X, y),
        "`SelectKBest` inside `cross_predict`": bl.cross_predict(pipeline, X, y),
    }
    best_one = make_pipeline(SelectKBest(k=1), bl.PluginLDA())
    scores["The one best feature inside `loo`"] = bl.loo(best_one, X, y)
    if with_panel:
        panel = make_pipeline(bl.PanelSelector(), bl.PluginLDA())
        scores["`PanelSelector` inside `cross_predict`"] = bl.cross_predict(panel, X, y, cv=5)
    return [
        {"Method": k, "Noise": "shuffled labels", "alarm": is_signal(v)} for k, v in scores.items()
    ]


def grouped_trial(n_groups: int, seed: int) -> list[dict]:
    """Ten noisy copies of each subject, a real row whose class is a toss of a coin."""
    rng = np.random.default_rng([seed, n_groups])
    subjects = rng.permutation(load("breast cancer")[0][:, :10])[:n_groups]
    groups = np.repeat(np.arange(n_groups), 10)
    noise = rng.choice([0.3, 1]) * subjects.std(axis=0) * rng.standard_normal((len(groups), 10))
    X, y = subjects[groups] + noise, groups % 2
    fit = bl.PluginLDA().fit(X, y)
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    scores = {
        "`loo` with no `groups` (wrong)": bl.loo(fit, X, y),
        "`loo` with `groups`": bl.loo(fit, X, y, groups=groups),
        "`cross_predict` with `groups`": bl.cross_predict(logistic, X, y, groups=groups),
        "`from_scores` of a column, with `groups`": bl.from_scores(y, X[:, 0], groups=groups),
    }
    return [{"Method": k, "Noise": "grouped", "alarm": is_signal(v)} for k, v in scores.items()]


def main(runs: int = 150, jobs: int = 2) -> None:
    tasks = [
        (name, seed, name == "ad_data")
        for name, seed in product(("ad_data", "tissue"), range(runs))
    ]
    trials = gather(shuffled_trial, tasks, jobs)
    trials += gather(grouped_trial, product((8, 20, 60), range(runs)), jobs)
    alarms = pd.DataFrame(trials).groupby(["Noise", "Method"], sort=False)["alarm"]
    table = pd.DataFrame(
        {"Runs": alarms.size(), "Called signal": alarms.mean().map("{:.1%}".format)}
    )
    publish("validation.md", "false-alarms", table.reset_index())
