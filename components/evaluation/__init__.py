"""Score tables, metrics with intervals, and reports."""
