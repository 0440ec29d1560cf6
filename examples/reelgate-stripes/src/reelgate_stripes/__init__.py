"""An example of a reelgate plug-in. pyproject.toml lists its entry points."""
