"""Recordings in other programs' formats, and the relay to Lab Streaming Layer."""
