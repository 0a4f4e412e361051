"""The progress bar shown for long work."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int, delay: float = 2.0) -> Any:
    """Return a bar that appears after ``delay`` seconds, and only where a person is watching."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(desc=description, total=total, delay=delay, leave=False, disable=not watched)


def tracked[T](steps: Sequence[T], description: str) -> Iterator[T]:
    """Iterate under a bar, unless the steps are too few to repay making one."""
    if len(steps) < 100:
        yield from steps
        return
    with progress_bar(description, len(steps)) as bar:
        for step in steps:
            yield step
            bar.update()
