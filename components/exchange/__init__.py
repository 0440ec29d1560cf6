"""Bring in models and scores from elsewhere, and write ours out as ONNX."""
