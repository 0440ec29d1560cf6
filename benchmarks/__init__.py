"""Races against stated baselines. Run `python -m benchmarks --help`."""
