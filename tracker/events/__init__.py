"""Fixations, saccades, pursuit and blinks, from arrays of gaze."""
