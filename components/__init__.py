"""The parts that flows and the service are built from, in layers."""
