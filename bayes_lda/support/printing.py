"""How results print, in a terminal and in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
import pandas as pd

type Section = str | pd.DataFrame


class Printable:
    """A result that shows itself as lines of text and tables."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            part if isinstance(part, str) else as_text(part) + "\n" for part in self._sections()
        ).rstrip()

    def _repr_html_(self) -> str:
        body = "".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(**_TABLE_STYLE)
            for part in self._sections()
        )
        # These classes stop notebooks from reading a "$" in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def as_text(table: pd.DataFrame) -> str:
    return table.to_string(**_TABLE_STYLE)


def number(value: float) -> str:
    """Four significant digits, with no exponent for everyday thousands."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def percent(prob: float) -> str:
    return f"{100 * prob:g}%"


def listing(items: Iterable[Any], most: int = 8) -> str:
    """Quote the first few items for a message, and count the rest."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


_TABLE_STYLE: dict[str, Any] = {"float_format": number, "na_rep": "-", "max_rows": 60}
