"""The Gibbs sampler: a driver, and a file for each step."""
