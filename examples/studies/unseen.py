"""The real-table studies again, on tables that had no part in choosing any default."""

import pandas as pd

from examples.common import publish
from examples.studies import prediction
from examples.studies.real_coverage import by_table, formatted, moments_trial, rows_trial, tasks
from examples.studies.short_runs import gather
from examples.studies.tables import UNSEEN


def main(runs: int = 100) -> None:
    moments = pd.DataFrame(gather(moments_trial, tasks(UNSEEN, (3,), runs), 2))
    rows = pd.DataFrame(gather(rows_trial, tasks(UNSEEN, (100, 1000), runs), 2))
    cells = by_table(moments[["table", "rows", "log-odds", "sds"]], UNSEEN)
    cells = cells.join(by_table(rows[["table", "rows", "band"]], UNSEEN))
    cells.loc["**Mean**"] = cells.mean()
    table = formatted(cells, summarise=False)

    trials = pd.DataFrame(gather(prediction.trial, tasks(UNSEEN, ("near 3p",), runs // 5), 2))
    ratios = prediction.relative_loss(trials).loc["near 3p"].reindex(UNSEEN)
    ratios.loc["**Mean**"] = ratios.prod() ** (1 / len(ratios))
    for peer in (prediction.TEXTBOOK, "logistic"):
        table[f"log loss over {peer.removeprefix('ours, ')}"] = (
            ratios[peer].map("{:.2f}".format).values
        )
    publish("validation.md", "unseen", table)
