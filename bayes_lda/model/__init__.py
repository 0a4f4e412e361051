"""The priors, their scaling to a table, and the PyMC graph."""
