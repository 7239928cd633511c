"""Tracking files, with no daemon."""
