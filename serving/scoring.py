"""What a worker process does. The service's own process never imports it, and so never loads PyTorch.

Workers are forked once this is imported. So it imports what a model will need, and a swap does not wait for that.
"""

from functools import cache
from pathlib import Path
from typing import Any

import timm  # noqa: F401
import torch

from reelgate.components.common.compute import best_device
from reelgate.components.common.errors import UnreadableError
from reelgate.components.evaluation.explanation import explain_faces
from reelgate.components.evaluation.observations import properties
from reelgate.components.evaluation.preview import preview
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import check_probe
from reelgate.serving.pool import ScoreOptions

_number = 0  # of this worker in its pool


@cache
def _predictor(folder: Path, version: str) -> Predictor:
    torch.set_num_threads(1)
    return Predictor(Bundle.load(folder), version, best_device(_number))


class _Progress:
    def __init__(self, file: Path) -> None:
        self.file, self.written = file, 0.0

    def __call__(self, share: float) -> None:
        if share - self.written >= 0.01:
            self.written = share
            self.file.write_text(f"{share:.2f}")


def load_and_probe(folder: Path, version: str, number: int) -> None:
    global _number
    _number = number
    check_probe(folder, _predictor(folder, version))


def score(
    folder: Path, version: str, path: Path, name: str, options: ScoreOptions
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What `predict` answers, and the properties of the file."""
    predictor = _predictor(folder, version)
    try:
        footage = predictor.read(
            path, progress=_Progress(path.with_suffix(".progress")) if options.progress else lambda _: None
        )
    except UnreadableError as error:
        return {"file": name, "error": f"{name}: {error.cause}"}, {}
    outputs = predictor.outputs(footage)
    answer = predictor.answer(name, verdict := predictor.judge(footage, outputs))
    if options.explain:
        answer["explained"] = explain_faces(predictor, footage, outputs, verdict.faces)
        answer |= {"start": footage.start, "examined": sorted({round(time, 2) for time in footage.looked})}
    if options.preview:
        answer["preview"] = preview(path, [(segment["start"] + segment["end"]) / 2 for segment in answer["segments"]])
    return answer, properties(footage.facts, footage.face_size)
