"""From traces to events, findings and reports."""
