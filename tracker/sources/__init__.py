"""Frames in: videos, image folders and the simulator."""
