"""Pure mathematics of gaze. Never imports `tracker`."""
