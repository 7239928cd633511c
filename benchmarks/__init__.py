"""Accuracy, speed and latency, beside the peers. Run `python -m benchmarks --help`."""
