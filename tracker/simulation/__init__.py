"""A rendered subject whose truth is known."""
