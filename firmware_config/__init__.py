"""Descriptions of rigs and their hardware. Never imports `tracker`."""
