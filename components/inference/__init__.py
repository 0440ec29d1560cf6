"""Model bundles, and verdicts from them."""
