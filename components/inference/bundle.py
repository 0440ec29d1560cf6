"""A model as a folder: weights, and everything else that its scores depend on."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from scipy.special import expit, logit
from torch import nn

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, read_versioned, write_json
from reelgate.components.detectors.base import Network, Stream
from reelgate.components.detectors.catalogue import find_detector

FORMAT = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Calibration:
    """A strictly increasing map from a raw score to the probability of fake."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, raw: Any) -> Any:
        return expit(self.slope * log_odds(raw) + self.offset)


def log_odds(probability: Any) -> Any:
    return logit(np.clip(probability, 1e-12, 1 - 1e-12))


def combination(streams: Iterable[str]) -> str:
    return "+".join(sorted(streams))


@dataclass(frozen=True)
class Bundle:
    detector: str
    streams: dict[str, Stream]
    networks: dict[str, Network]
    # One for each combination of streams, since a still reaches fewer of them than a video does.
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    threshold: float = 0.5
    settings: dict[str, Any] = field(default_factory=dict)  # for people; scoring does not read them
    seen: list[str] = field(default_factory=list)  # the ids and group keys of its training and validation data

    def save(self, folder: Path) -> None:
        weights = {name: value.contiguous() for name, value in nn.ModuleDict(self.networks).state_dict().items()}
        with atomic(folder / WEIGHTS) as scratch:
            save_file(weights, scratch)
        card = {
            "format": FORMAT,
            "detector": self.detector,
            "settings": self.settings,
            "streams": {name: stream.record() | {"weight": stream.weight} for name, stream in self.streams.items()},
            "calibrations": {name: asdict(calibration) for name, calibration in self.calibrations.items()},
            "threshold": self.threshold,
            "seen": self.seen,
        }
        write_json(folder / CARD, card)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            card, weights = read_versioned(folder / CARD, FORMAT), load_file(folder / WEIGHTS)
        except (OSError, SafetensorError) as error:
            raise ReelgateError(f"The model in {folder} is damaged ({error}). Restore it, or use another.") from None
        detector = find_detector(card["detector"])
        streams = {name: detector.stream(record, record["weight"]) for name, record in card["streams"].items()}
        networks = {name: stream.blueprint.build(pretrained=False) for name, stream in streams.items()}
        nn.ModuleDict(networks).load_state_dict(weights)
        calibrations = {name: Calibration(**values) for name, values in card["calibrations"].items()}
        return cls(detector.name, streams, networks, calibrations, card["threshold"], card["settings"], card["seen"])
