"""gazed: a real-time driver for head-mounted eye trackers."""

__version__ = "0.1.0"
