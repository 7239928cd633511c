"""From pupils to degrees and millimetres. There is no other path."""
