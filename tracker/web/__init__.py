"""The console and the target page."""
