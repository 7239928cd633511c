"""MCAP recordings, their exports, and the relay to Lab Streaming Layer."""
