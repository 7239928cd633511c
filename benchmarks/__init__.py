"""Accuracy, speed and latency, beside the peers. Run `python -m benchmarks --help`."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
