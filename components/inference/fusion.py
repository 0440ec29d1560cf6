"""From the outputs of a detector's streams to one score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, logit

# By stream: outputs of the shape (..., 2, components). A stream that saw nothing is left out, or NaN.
Outputs = dict[str, np.ndarray]


def face_means(outputs: np.ndarray, faces: np.ndarray) -> dict[int, np.ndarray]:
    """Each face's mean output over its frames."""
    return {int(face): outputs[faces == face].mean(axis=0) for face in np.unique(faces)}


def probability(outputs: np.ndarray) -> np.ndarray:
    """A softmax across real and fake, and the mean over components."""
    return expit(outputs[..., 1, :] - outputs[..., 0, :]).mean(axis=-1)


def log_odds(chance: Any) -> Any:
    return logit(np.clip(np.asarray(chance, float), 1e-12, 1 - 1e-12))


def combination(streams: Iterable[str]) -> str:
    return "+".join(sorted(streams))


@dataclass(frozen=True)
class Calibration:
    """A strictly increasing map from a raw score to the probability of fake."""

    slope: float = 1.0
    offset: float = 0.0

    def odds(self, raw: Any) -> Any:
        return self.slope * log_odds(raw) + self.offset

    def __call__(self, raw: Any) -> Any:
        return expit(self.odds(raw))


@dataclass(frozen=True)
class Scoring:
    weights: Mapping[str, float]
    # An ensemble's streams differ in shape and scale, so each is calibrated before they are mixed.
    members: Mapping[str, Calibration] = field(default_factory=dict)
    # One for each combination of streams, since a still reaches fewer of them than a video does.
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    threshold: float = 0.5
    # Of real faces' log odds, in the stream that scans a video. Models that lack them get usual values.
    frame_spread: float = 0.6  # from one frame to another
    video_spread: float = 1.2  # from one video to another

    def mix(self, means: Outputs) -> np.ndarray:
        """With two streams, λ·S + (1 − λ)·T. The streams that saw a face share the weight of those that did not."""
        outputs = np.stack([self._comparable(name, values) for name, values in means.items()], axis=-3)
        present = ~np.isnan(outputs[..., 1, 0])
        shares = present * np.array([self.weights[name] for name in means], float)
        shares = np.where(shares.sum(axis=-1, keepdims=True) > 0, shares, present)
        return (np.nan_to_num(outputs) * shares[..., None, None]).sum(axis=-3) / shares.sum(axis=-1)[..., None, None]

    def raw(self, means: Outputs) -> np.ndarray:
        return probability(self.mix(means))

    def score(self, means: Outputs) -> float:
        """The probability that one face is fake."""
        return float(self.calibrations[combination(means)](self.raw(means)))

    def odds(self, stream: str, outputs: np.ndarray) -> np.ndarray:
        """Of each picture, by one stream alone."""
        return self.calibrations[stream].odds(self.raw({stream: outputs}))

    def verdict(self, score: float) -> str:
        return "abstain" if np.isnan(score) else "fake" if score >= self.threshold else "real"

    def _comparable(self, name: str, outputs: np.ndarray) -> np.ndarray:
        if not self.members:
            return outputs
        odds = self.members[name].odds(probability(outputs))
        return np.stack([np.zeros_like(odds), odds], axis=-1)[..., None]
