"""`Traces`, which every reader returns and every analyser takes; and those readers."""
