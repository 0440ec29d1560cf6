"""Verdicts, for the command line, the service and evaluation alike."""

import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reelgate.components.common.compute import batch_size, best_device, one_thread
from reelgate.components.common.errors import UnreadableError
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs, face_means, log_odds
from reelgate.components.inference.scan import Scan
from reelgate.components.inference.segments import over_time
from reelgate.components.inference.verdicts import Coverage, Face, Verdict, frame_at, where
from reelgate.components.video.clips import Clip, Footage, read_clips
from reelgate.components.video.damage import Damage

NOT_A_NUMBER = "the model's output is not a number"


class Predictor:
    @one_thread()
    def __init__(self, bundle: Bundle, name: str = "", device: torch.device | None = None) -> None:
        self.bundle, self.name, self.scoring = bundle, name, bundle.scoring
        self.device = device or best_device()
        self.inputs = [stream.input for stream in bundle.streams.values()]
        # It scans whole videos: the weightiest of the streams that take single faces.
        singles = (name for name, stream in bundle.streams.items() if not stream.needs_motion)
        self.scanner = max(singles, key=lambda name: self.scoring.weights.get(name, 0), default="")
        for network in bundle.networks.values():
            network.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def predict(self, path: Path, name: str | None = None) -> dict[str, Any]:
        """The JSON answer for a file, which is called `name` if the path is a temporary one."""
        name = name or str(path)
        try:
            footage = self.read(path)
        except UnreadableError as error:
            return {"file": name, "error": f"{name}: {error.cause}"}
        return self.answer(name, self.judge(footage, self.outputs(footage)))

    def answer(self, name: str, verdict: Verdict) -> dict[str, Any]:
        told = asdict(verdict, dict_factory=lambda fields: {key: value for key, value in fields if key != "track"})
        return {"file": name, "model": self.name, "threshold": self.scoring.threshold, **told}

    def read(
        self, path: Path, damage: Damage | None = None, progress: Callable[[float], None] = lambda _: None
    ) -> Footage:
        if not self.scanner:
            return read_clips(path, self.inputs, damage)
        spec, threshold = self.bundle.streams[self.scanner].input, float(log_odds(self.scoring.threshold))
        return read_clips(
            path, self.inputs, damage, Scan(spec, self._odds, threshold, self.scoring.frame_spread, progress)
        )

    @torch.inference_mode()
    def _odds(self, crops: np.ndarray) -> np.ndarray:
        outputs = self.bundle.networks[self.scanner](torch.tensor(crops[:, None], device=self.device))
        return self.scoring.odds(self.scanner, outputs.cpu().numpy())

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
        coverage, numbers = Coverage.of(footage), [*outputs.values(), *(trail.odds for trail in footage.trails)]
        if not all(np.isfinite(values).all() for values in numbers):
            return Verdict("abstain", None, NOT_A_NUMBER, [], coverage)
        whole = {
            face: self._face(face, means, footage, outputs) for face, means in self.means(footage, outputs).items()
        }
        if not all(math.isfinite(face.score) for face in whole.values()):
            return Verdict("abstain", None, NOT_A_NUMBER, [], coverage)
        faces, segments = over_time(whole, footage, self.scoring, self.scanner)
        if not faces:
            return Verdict("abstain", None, "; ".join([self._why_not(footage), *footage.notes]), [], coverage)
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
        reasons += [*where(segments, len(faces), coverage), *footage.notes]
        return Verdict("fake" if fake else "real", suspect.score, "; ".join(reasons), faces, coverage, segments)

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
                score = self.scoring.score(means | {leader: output})
                frames += [frame_at(clip.times[row], clip.boxes[row], score) for row in np.unique(rows)]
        return Face(self.scoring.score(means), list(means), frames, face)
