"""From rows to a table, and on to standard units: validation, gaps, degenerate columns."""
