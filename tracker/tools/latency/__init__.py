"""Measuring the time from a frame to a subscriber."""
