"""Stored footage and pupils to what a live run would have recorded, with no daemon."""
