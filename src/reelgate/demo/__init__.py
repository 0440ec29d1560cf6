"""The whole loop on generated footage."""
