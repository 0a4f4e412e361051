"""Parameter draws: the class densities, their evaluation on rows, and decisions."""
