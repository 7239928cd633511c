"""Trains the pupil verifier on rendered eyes."""
