"""Run the named studies, or all of them."""

import sys

from examples.studies import (
    coverage,
    curved_coverage,
    curved_prediction,
    false_alarms,
    panels,
    prediction,
    ranks,
    raw_tables,
    real_coverage,
    scored_coverage,
    single_rows,
    unseen,
)

STUDIES = {
    "ranks": ranks,
    "coverage": coverage,
    "real-coverage": real_coverage,
    "prediction": prediction,
    "curved-coverage": curved_coverage,
    "curved-prediction": curved_prediction,
    "scored-coverage": scored_coverage,
    "false-alarms": false_alarms,
    "single-rows": single_rows,
    "panels": panels,
    "unseen": unseen,
    "raw-tables": raw_tables,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name].main()
