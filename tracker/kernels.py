"""The one decorator for compiled functions. It lives in the lowest package that needs it."""

from calibration.kernels import FAST_MATH, cache_folder, kernel

__all__ = ["FAST_MATH", "cache_folder", "kernel"]
