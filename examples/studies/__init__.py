"""Calibration, coverage and prediction studies. ``make studies`` rewrites docs/validation.md."""
