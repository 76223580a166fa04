"""Levada beside its peers: `python -m benchmarks`."""
