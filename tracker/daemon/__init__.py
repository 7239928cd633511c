"""Wiring: the loop for each eye, control requests and health."""
