"""Blocked Gibbs samplers for the PyMC model's posterior, in batched NumPy.

``linear`` and ``curved`` each order a sweep, and the other files hold the steps.
``docs/samplers.md`` derives them.
"""
