"""Retrain, gate and serve deepfake video detectors."""

import atexit
import gc

# Or Python's last collection walks all of PyTorch, which adds over a second to each command and stage.
atexit.register(gc.freeze)
