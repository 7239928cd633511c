"""The histogram gate and the Hough transform on an NVIDIA GPU. Needs the `cuda` extra."""
