"""From rows to class moments: validation, missing cells, degenerate columns, scaling."""
