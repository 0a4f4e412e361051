"""Run the named studies, or all three."""

import sys

from examples.studies import coverage, prediction, ranks

STUDIES = {"ranks": ranks, "coverage": coverage, "prediction": prediction}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name].main()
