"""Run the named benchmarks, or all of them."""

import sys

import pandas as pd

from examples.benchmarks import analyses, classical, cliffs, curved, sampling
from examples.common import publish

BENCHMARKS = {
    "textbook": sampling.against_textbook,
    "scaling": sampling.scaling,
    "wide": sampling.wide,
    "curved-fit": curved.fits,
    "curved-calls": curved.calls,
    "plugin-qda": curved.plugin,
    "plugin-fit": classical.fits,
    "plugin-predict": classical.predictions,
    "peers": analyses.against_peers,
    "every-call": analyses.every_call,
    "cliffs": cliffs.cliffs,
    "import": classical.imports,
}

for name in sys.argv[1:] or BENCHMARKS:
    publish("performance.md", name, pd.DataFrame(BENCHMARKS[name]()).fillna(""))
