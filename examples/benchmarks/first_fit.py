"""Print the seconds that this process's first NUTS fit takes: ours, or the textbook's."""

import sys
import time

import nutpie

from bayes_lda import BayesianLDA
from examples.benchmarks.sampling import default_table, textbook_model

if __name__ == "__main__":
    X, y = default_table()
    start = time.perf_counter()
    if sys.argv[1] == "ours":
        BayesianLDA(sampler="nuts").fit(X, y)
    else:
        compiled = nutpie.compile_pymc_model(textbook_model(X, y))
        nutpie.sample(compiled, chains=4, seed=0, progress_bar=False)
    print(time.perf_counter() - start)
