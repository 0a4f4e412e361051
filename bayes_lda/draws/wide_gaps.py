"""A name that pickles of 0.4.0 look up."""


class WideGaps:
    """A cache that such a pickle may hold. ``Fit`` discards it on loading."""
