"""The default: `vit-lora` on faces, joined by the flagship's capsule network on optical flow."""

from dataclasses import replace

from pydantic import Field

from reelgate.components.detectors import icapsnet_tsf, vit_lora
from reelgate.components.detectors.base import Detector, Recipe, Stream


class Settings(vit_lora.LoraSettings, icapsnet_tsf.Settings):
    sharpen: float = Field(0, ge=0, le=5)
    blur: float = Field(0, ge=0, le=5)
    flow_trunk: str
    flow_samples: int = Field(ge=1, le=512)
    flow_training: Recipe


def streams(s: Settings) -> dict[str, Stream]:
    on_flow = {"trunk": s.flow_trunk, "samples": s.flow_samples, "training": s.flow_training}
    spatial = icapsnet_tsf.streams(s)["spatial"]
    if s.maps().is_transformer:  # a convolutional trunk keeps its capsules
        spatial = replace(spatial, blueprint=s.tuned_transformer())
    return {"spatial": spatial, "temporal": icapsnet_tsf.streams(s.model_copy(update=on_flow))["temporal"]}


FLOW = {"flow_trunk": "resnet18.a1_in1k", "capsule_width": 16, "flow_margin": 1.0}
QUICK = vit_lora.QUICK | FLOW
QUICK |= {
    "routing_iterations": [3, 2],
    "spatial_interval": 10,  # a second value would double the time
    "temporal_interval": [2, 5],
    # Flow tells less on footage from elsewhere than validation data suggests, so it never gets a large share.
    "fusion_weight": [0.85, 0.8, 0.9],
    "flow_size": 112,
    "flow_samples": 24,
    "flow_training": {"epochs": 6, "draws": 12, "batch": 32, "rate": 3e-3, "pairs": True, "keep": "last"},
}
PAPER = vit_lora.PAPER | FLOW
PAPER |= {
    "routing_iterations": [3, 1, 2, 4, 5],
    "spatial_interval": [10, 5],
    "temporal_interval": [2, 5, 10],
    "fusion_weight": [0.85, 0.8, 0.9, 1],
    "flow_size": 224,
    "flow_samples": 64,
    "flow_training": {"epochs": 25, "draws": 16, "batch": 64, "rate": 5e-4, "pairs": True},
}
DETECTOR = Detector("lora-tsf", Settings, streams, {"quick": QUICK, "paper": PAPER})
