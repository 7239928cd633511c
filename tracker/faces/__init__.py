"""Both eyes in an ordinary photo or video of a face."""
