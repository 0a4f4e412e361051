"""Is a panel from one posterior as good as one from thousands of refits?"""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, SequentialFeatureSelector
from sklearn.metrics import roc_auc_score

import bayes_lda as bl
from examples.common import publish
from examples.studies.short_runs import gather
from examples.studies.tables import load, split

TRAINING_ROWS = {
    "ad_data": 220,
    "breast cancer": 90,
    "Tecator / 4": 75,
    "College": 100,
    "churn": 200,
}


def trial(name: str, seed: int) -> list[dict]:
    """Five features by each method, and the test AUC of one classifier on them."""
    X, y = load(name)
    train, test = split(X, y, TRAINING_ROWS[name], seed)
    forward = SequentialFeatureSelector(
        LinearDiscriminantAnalysis(), n_features_to_select=5, scoring="roc_auc"
    )
    shrunk = bl.PluginLDA(shrinkage="auto")
    selectors = {
        "`PanelSelector`": bl.PanelSelector(5),
        "forward": forward,
        "`SelectKBest`": SelectKBest(k=5),
        "RFE, importances": RFE(
            shrunk, n_features_to_select=5, importance_getter="feature_importances_"
        ),
        "RFE, `coef_`": RFE(shrunk, n_features_to_select=5),
    }
    result = {"Table": name}
    for method, selector in selectors.items():
        panel = X[:, selector.fit(X[train], y[train]).get_support()]
        fit = bl.PluginLDA().fit(panel[train], y[train])
        result[method] = roc_auc_score(y[test], fit.decision_function(panel[test]))
    return [result | {"`path_`": selectors["`PanelSelector`"].path_["auc"].iloc[-1]}]


def main(runs: int = 20, jobs: int = 2) -> None:
    trials = pd.DataFrame(gather(trial, product(TRAINING_ROWS, range(runs)), jobs))
    table = trials.groupby("Table", sort=False).mean().map("{:.3f}".format)
    gains = (trials["`PanelSelector`"] - trials["forward"]).groupby(trials["Table"])
    errors = gains.std() / np.sqrt(runs)
    gain = gains.mean().map("{:+.3f}".format) + errors.map(" ({:.3f})".format)
    table.insert(2, "Difference (SE)", gain)
    publish("validation.md", "panels", table.reset_index())
