"""Batches, the training loop, the sweep and calibration."""
