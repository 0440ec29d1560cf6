"""From a file to face crops and optical-flow pictures."""
