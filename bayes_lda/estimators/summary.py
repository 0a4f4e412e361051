"""ArviZ's summary of a posterior, with the rule's intervals widened."""

import pandas as pd

from bayes_lda.draws.base import MATRICES
from bayes_lda.estimators.fit import Fit
from bayes_lda.inference.diagnostics import Diagnostics, summary_columns
from bayes_lda.support.intervals import widened_bounds

_OF_THE_RULE = ("coef", "intercept")


def summary(fit: Fit, run: Diagnostics, prob: float) -> pd.DataFrame:
    import arviz_stats

    tables = []
    for name, (_, draws) in fit.draws.variables().items():
        if name in MATRICES or (name == "pi" and not fit.draws.learns_proportions):
            continue
        # One at a time: beside the means, ArviZ would put coefficients under each other's labels.
        table = arviz_stats.summary(
            fit.idata, var_names=[name], kind="stats", ci_prob=prob, ci_kind="eti", round_to="none"
        )
        if name in _OF_THE_RULE:
            series = draws.reshape(len(draws), -1).T
            table[table.columns[2:4]] = widened_bounds(series, prob, fit.estimate.widening).T
        tables.append(table.assign(**summary_columns(fit.draws, name, run)))
    return pd.concat(tables)
