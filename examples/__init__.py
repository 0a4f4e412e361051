"""Runnable examples, benchmarks and validation studies."""
