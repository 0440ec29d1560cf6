"""Verdicts, for the command line, the service and evaluation alike."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reelgate.components.common.compute import best_device, in_batches, one_thread
from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.inference.bundle import Bundle, combination
from reelgate.components.inference.fusion import face_means, fuse
from reelgate.components.video.clips import Footage, read_clips

Outputs = dict[str, np.ndarray]  # by stream: (pictures, 2, components)


@dataclass(frozen=True)
class Frame:
    time: float
    box: list[float]
    score: float


@dataclass(frozen=True)
class Face:
    score: float
    streams: list[str]  # those that had enough frames of it
    frames: list[Frame]


@dataclass(frozen=True)
class Verdict:
    verdict: str
    score: float | None
    reason: str
    faces: list[Face]


class Predictor:
    def __init__(self, bundle: Bundle, name: str = "", device: torch.device | None = None) -> None:
        self.bundle, self.name = bundle, name
        self.device = device or best_device()
        self.inputs = [stream.input for stream in bundle.streams.values()]
        for network in bundle.networks.values():
            network.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def predict(self, path: Path, name: str | None = None) -> dict[str, Any]:
        """The JSON answer for a file, which is called `name` if the path is a temporary one."""
        name = name or str(path)
        try:
            footage = read_clips(path, self.inputs)
        except UnreadableError as error:
            return {"file": name, "error": f"{name}: {error.cause}"}
        verdict = asdict(self.judge(footage, self.outputs(footage)))
        return {"file": name, "model": self.name, "threshold": self.bundle.threshold, **verdict}

    def predict_all(self, names: Sequence[str]) -> Iterator[dict[str, Any]]:
        return in_threads(lambda name: self.predict(Path(name), name), names)

    @one_thread()
    @torch.inference_mode()
    def outputs(self, footage: Footage) -> Outputs:
        outputs = {}
        for name, stream in self.bundle.streams.items():
            if len(pixels := footage.clips[stream.input].pixels):
                outputs[name] = (
                    in_batches(self.bundle.networks[name], torch.tensor(pixels, device=self.device)).cpu().numpy()
                )
        return outputs

    def means(self, footage: Footage, outputs: Outputs) -> dict[int, Outputs]:
        """Each face's mean output in each stream that saw it."""
        faces: dict[int, Outputs] = {}
        for name, values in outputs.items():
            for face, mean in face_means(values, footage.clips[self.bundle.streams[name].input].faces).items():
                faces.setdefault(face, {})[name] = mean
        return dict(sorted(faces.items()))

    def raw_score(self, means: Outputs) -> float:
        return float(fuse(np.stack(list(means.values())), [self.bundle.streams[name].weight for name in means]))

    def judge(self, footage: Footage, outputs: Outputs) -> Verdict:
        faces = [self._face(face, means, footage, outputs) for face, means in self.means(footage, outputs).items()]
        if not faces:
            sampled = any(footage.clips[spec].sampled for spec in self.inputs)
            reason = "no usable face was found" if sampled else "there are too few frames to measure motion"
            return Verdict("abstain", None, "; ".join([reason, *footage.notes]), [])
        suspect = max(faces, key=lambda face: face.score)
        fake = suspect.score >= self.bundle.threshold
        reasons = [f"the score is {'at or above' if fake else 'below'} the threshold of {self.bundle.threshold:.2f}"]
        if len(faces) > 1:
            reasons.append(f"it is that of the most suspect of {len(faces)} faces")
        if unused := [name for name in self.bundle.streams if name not in suspect.streams]:
            reasons.append(
                f"scored by the {' and '.join(suspect.streams)} stream alone, with too few frames of the face "
                f"for the {' and '.join(unused)} one"
            )
        return Verdict("fake" if fake else "real", suspect.score, "; ".join(reasons + footage.notes), faces)

    def _face(self, face: int, means: Outputs, footage: Footage, outputs: Outputs) -> Face:
        calibrated = self.bundle.calibrations[combination(means)]
        # The streams sample different frames. Those of the weightiest are listed, each mixed with the others' means.
        leader = max(means, key=lambda name: self.bundle.streams[name].weight)
        clip = footage.clips[self.bundle.streams[leader].input]
        frames = [
            Frame(
                round(float(clip.times[row]), 3),
                [round(float(edge), 1) for edge in clip.boxes[row]],
                round(float(calibrated(self.raw_score(means | {leader: outputs[leader][row]}))), 4),
            )
            for row in np.flatnonzero(clip.faces == face)
        ]
        return Face(float(calibrated(self.raw_score(means))), list(means), frames)
