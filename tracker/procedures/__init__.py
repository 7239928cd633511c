"""Guided procedures: what to show, and what to make of the response. They draw nothing."""
