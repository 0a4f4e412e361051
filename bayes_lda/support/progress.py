"""The progress bar shown for long work, or in a script its expected time."""

import logging
import sys
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any

from tqdm import tqdm

_LOG = logging.getLogger("bayes_lda")
_LONG_SECONDS, _TELLING_STEPS = 30, 5


class _Estimate(tqdm):
    """In place of a bar where nobody watches: one line, as soon as the work proves long."""

    def __init__(self, description: str, total: int) -> None:
        super().__init__(total=total, disable=True)
        self.description, self.start, self.has_spoken = description, monotonic(), False

    def update(self, n: Any = 1) -> None:
        self.n += n
        elapsed = monotonic() - self.start
        # A few steps say little of the rest, unless they alone took long.
        is_telling = elapsed > (2 if self.n >= _TELLING_STEPS else _LONG_SECONDS)
        if self.has_spoken or not (self.n and is_telling):
            return
        if (remaining := elapsed * (self.total / self.n - 1)) > _LONG_SECONDS:
            self.has_spoken = True
            _LOG.warning("%s will take about %s more.", self.description, _in_words(remaining))


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} seconds" if seconds < 100 else f"{seconds / 60:,.0f} minutes"


def progress_bar(description: str, total: int, delay: float = 2.0) -> Any:
    """Return a bar that appears after ``delay`` seconds, where a person is watching."""
    if "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
        return tqdm(desc=description, total=total, delay=delay, leave=False)
    return _Estimate(description, total)


def tracked[T](steps: Sequence[T], description: str) -> Iterator[T]:
    """Iterate under a bar, unless the steps are too few to repay making one."""
    if len(steps) < 100:
        yield from steps
        return
    with progress_bar(description, len(steps)) as bar:
        for step in steps:
            yield step
            bar.update()
