"""Choosing where the Hough transform runs."""

from tracker.detection.hough import Backend, CpuBackend


def choose_backend(name: str) -> Backend:
    return CpuBackend()
