"""The jobs that keep a workspace running, for the flows and the Python API."""
