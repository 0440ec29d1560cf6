"""Network parts: trunks, capsules and routing."""
