"""Live cameras: USB and network."""
