"""Every public call beside its peer, in one run. ``make bench`` rewrites docs/performance.md."""
