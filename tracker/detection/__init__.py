"""Frame in, pupil out: histogram gate, Hough transform, pattern set and ellipse fit."""
