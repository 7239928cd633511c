"""Writing and reading MCAP recordings."""
