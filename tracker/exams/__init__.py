"""Examinations: a registry, a runner, and a folder for each."""
