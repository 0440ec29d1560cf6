"""The gate, which decides whether a model may go into production, and promotion."""
