"""Our recipe for fakes from unknown tools: a CNN tuned on pairs, with many of the fakes self-blended."""

from reelgate.components.detectors import cnn
from reelgate.components.detectors.base import Detector

AUGMENT = {"mirror": 0.5, "zoom": 0.08, "shift": 0.04, "colour": 0.5, "rescale": 0.2, "blur": 0.1, "recompress": 0.2}
TRAINING = {"pairs": True, "blend": 0.5, "clip": 1, "keep": "last", "augment": AUGMENT}
QUICK = {
    "trunk": "tf_efficientnetv2_b0.in1k",
    "size": 160,
    "margin": 1.0,
    "samples": 24,
    "training": TRAINING | {"epochs": 4, "draws": 20, "batch": 16, "rate": 1e-3},
}
PAPER = QUICK
DETECTOR = Detector("self-blend", cnn.Settings, cnn.streams, {"quick": QUICK, "paper": PAPER})
