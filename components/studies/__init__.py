"""Cross-validated experiments, each with a page of results."""
