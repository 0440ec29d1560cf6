"""Verdicts, for the command line, the service and evaluation alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reelgate.components.common.compute import batch_size, best_device, one_thread
from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import in_threads
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs, face_means
from reelgate.components.video.clips import Clip, Footage, read_clips

NOT_A_NUMBER = "the model's output is not a number"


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
        self.bundle, self.name, self.scoring = bundle, name, bundle.scoring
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
        return self.answer(name, self.judge(footage, self.outputs(footage)))

    def answer(self, name: str, verdict: Verdict) -> dict[str, Any]:
        return {"file": name, "model": self.name, "threshold": self.scoring.threshold, **asdict(verdict)}

    def predict_all(self, names: Sequence[str]) -> Iterator[dict[str, Any]]:
        return in_threads(lambda name: self.predict(Path(name), name), names)

    def seen(self, footage: Footage, stream: str) -> tuple[Clip, np.ndarray]:
        """A stream's clip, and the rows of it that give each of its outputs."""
        clip = footage.clips[self.bundle.streams[stream].input]
        return clip, clip.units(self.bundle.streams[stream].blueprint.steps)

    @one_thread()
    @torch.inference_mode()
    def outputs(self, footage: Footage) -> Outputs:
        outputs = {}
        for name, network in self.bundle.networks.items():
            clip, units = self.seen(footage, name)
            size = batch_size(self.device, network.steps)
            batches = (units[start : start + size] for start in range(0, len(units), size))
            if parts := [network(torch.tensor(clip.pixels[rows], device=self.device)) for rows in batches]:
                outputs[name] = torch.cat(parts).cpu().numpy()
        return outputs

    def means(self, footage: Footage, outputs: Outputs) -> dict[int, Outputs]:
        """Each face's mean output in each stream that saw it."""
        faces: dict[int, Outputs] = {}
        for name, values in outputs.items():
            clip, units = self.seen(footage, name)
            for face, mean in face_means(values, clip.faces[units[:, 0]]).items():
                faces.setdefault(face, {})[name] = mean
        return dict(sorted(faces.items()))

    def judge(self, footage: Footage, outputs: Outputs) -> Verdict:
        if not all(np.isfinite(values).all() for values in outputs.values()):
            return Verdict("abstain", None, NOT_A_NUMBER, [])
        faces = [self._face(face, means, footage, outputs) for face, means in self.means(footage, outputs).items()]
        if not faces:
            return Verdict("abstain", None, "; ".join([self._why_not(footage), *footage.notes]), [])
        if not all(math.isfinite(face.score) for face in faces):
            return Verdict("abstain", None, NOT_A_NUMBER, [])
        suspect, threshold = max(faces, key=lambda face: face.score), self.scoring.threshold
        fake = suspect.score >= threshold
        reasons = [f"the score is {'at or above' if fake else 'below'} the threshold of {threshold:.2f}"]
        if len(faces) > 1:
            reasons.append(f"it is that of the most suspect of {len(faces)} faces")
        if unused := [name for name in self.bundle.streams if name not in suspect.streams]:
            reasons.append(
                f"scored by the {' and '.join(suspect.streams)} stream alone, with too few frames of the face "
                f"for the {' and '.join(unused)} one"
            )
        return Verdict("fake" if fake else "real", suspect.score, "; ".join(reasons + footage.notes), faces)

    def _why_not(self, footage: Footage) -> str:
        clips = [footage.clips[spec] for spec in self.inputs]
        if any(len(clip.faces) for clip in clips) or not any(clip.sampled for clip in clips):
            return "this detector needs motion, and there are too few frames of a face to measure it"
        return "no usable face was found"

    def _face(self, face: int, means: Outputs, footage: Footage, outputs: Outputs) -> Face:
        # The streams sample different frames. Those of the weightiest are listed, each mixed with the others' means.
        leader = max(means, key=lambda name: self.scoring.weights[name])
        clip, units = self.seen(footage, leader)
        frames = []
        for rows, output in zip(units, outputs[leader], strict=True):
            if clip.faces[rows[0]] == face:
                score = round(self.scoring.score(means | {leader: output}), 4)
                frames += [
                    Frame(round(float(clip.times[row]), 3), [round(float(edge), 1) for edge in clip.boxes[row]], score)
                    for row in np.unique(rows)
                ]
        return Face(self.scoring.score(means), list(means), frames)
