"""Run the named studies, or all of them."""

import sys

from examples.studies import (
    coverage,
    curved_coverage,
    curved_prediction,
    prediction,
    ranks,
    raw_tables,
    real_coverage,
    unseen,
)

STUDIES = {
    "ranks": ranks,
    "coverage": coverage,
    "real-coverage": real_coverage,
    "prediction": prediction,
    "curved-coverage": curved_coverage,
    "curved-prediction": curved_prediction,
    "unseen": unseen,
    "raw-tables": raw_tables,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name].main()
