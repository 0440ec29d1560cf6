"""Retrain, gate and serve deepfake video detectors."""
