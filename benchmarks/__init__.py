"""Accuracy and time beside the peers. Run `python -m benchmarks`."""
