"""The Python API. Methods import what they need when they run, so that `import reelgate` and `--help` are instant."""
