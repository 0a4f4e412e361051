"""Timing, memory, and the tables that the benchmarks run on."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

type Call = Callable[[], Any]
type Row = dict[str, str]


def seconds(call: Call, budget: float = 0.6) -> float:
    """The best of as many runs as fit the budget, and of two unless one alone is long."""
    time.sleep(0.15)  # let the last call's BLAS threads go idle
    times: list[float] = []
    while sum(times) < budget or (len(times) < 2 and sum(times) < 1.5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def megabytes(call: Call) -> float:
    """The most that Python and NumPy allocate at once during the call, its result included."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(value: float) -> str:
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def row(
    call: str, size: str, ours: Call, peer: str = "", theirs: Call | float | None = None
) -> Row:
    """Time ``ours``, and ``theirs`` unless that is already a time."""
    taken = seconds(ours)
    result = {
        "Call": call,
        "Input": size,
        "Time": duration(taken),
        "Peak MB": f"{megabytes(ours):.1f}",
    }
    if theirs is not None:
        other = seconds(theirs) if callable(theirs) else theirs
        result |= {"Peer": peer, "Peer's time": duration(other), "Speed-up": times(other / taken)}
    return result


def table(n: int, p: int, classes: int = 2, missing: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Normal classes in shuffled rows, with one factor that correlates the features."""
    rng = np.random.default_rng(n + p)
    y = rng.permutation(np.arange(n) % classes)
    X, means = rng.standard_normal((n, p)), rng.standard_normal((classes, p)) * 1.5 / np.sqrt(p)
    for start in range(0, n, 100_000):
        block = X[start : start + 100_000]
        block += means[y[start : start + 100_000]] + rng.standard_normal((len(block), 1))
        if missing:
            block[rng.random(block.shape) < missing] = np.nan
    return X, y


def size(n: int, p: int, classes: int = 2) -> str:
    return f"{n:,} x {p:,}" + f", {classes} classes" * (classes > 2)
