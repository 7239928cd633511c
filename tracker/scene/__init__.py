"""A scene camera's frames to markers, surfaces and the head's motion."""
