"""The saved file, which ``docs/limits.md`` describes."""
