"""The detectors, one to a file, and their catalogue."""
