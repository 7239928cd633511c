"""What every layer shares: the basic records, the clock, errors, children and safe writes."""
