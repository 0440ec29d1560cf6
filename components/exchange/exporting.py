"""Write a model's networks as ONNX, each with a spec, and check that they give the model's scores."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ruamel.yaml import YAML

from reelgate.components.common.compute import CPU
from reelgate.components.common.errors import ReelgateError, UnreadableError, first_line
from reelgate.components.common.files import atomic, read_cached, remove, write_json
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import PROBE
from reelgate.components.data.store import Store
from reelgate.components.detectors.base import Network, Stream
from reelgate.components.detectors.imported import Imported
from reelgate.components.evaluation.robustness import sample
from reelgate.components.evaluation.scores import testable
from reelgate.components.exchange.network_files import read_network
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import probability
from reelgate.components.inference.predictor import Predictor
from reelgate.components.layers.imported import OnnxGraph
from reelgate.components.registry.registry import Registry
from reelgate.components.video.clips import read_clips

FORMAT, SCORING = 1, "scoring.json"
CHECKED = 3  # test videos of each class, beside the probe
TOLERANCE = 0.02  # where the processor has bfloat16 our transformers use it, and their graphs do not
BYTES_TO_LOGITS = {"scale": 255, "mean": 0, "std": 1, "layout": "nhwc", "output": "logits", "classes": ["real", "fake"]}


def export(registry: Registry, version: str, target: Path) -> dict[str, Any]:
    """Nothing is left in `target` unless the check passes."""
    _check_free(target)
    bundle = Bundle.load(source := registry.runnable(version))
    ours = Predictor(bundle, version, CPU)
    stems = {name: name.replace(" ", "-").replace("/", "-") for name in bundle.streams}
    with atomic(target) as folder:
        folder.mkdir()
        for name in track(bundle.streams, "Exporting", len(stems)):
            _write(bundle.streams[name], bundle.networks[name], folder / f"{stems[name]}.onnx", f"{version}'s {name}")
        # Read back as any import is, so the specs are checked too.
        graphs = {name: read_network(str(folder / f"{stem}.onnx"), None)[1] for name, stem in stems.items()}
        theirs = Predictor(replace(bundle, networks=graphs), version, CPU)
        gaps = _differences(ours, theirs, [*filter(Path.exists, [source / PROBE]), *_some_videos(registry)])
        if not gaps or not np.max(gaps) <= TOLERANCE:
            found = (
                f"differ from the model's by up to {np.max(gaps):.3f}" if gaps else "could not be checked on any video"
            )
            raise ReelgateError(
                f"The scores of {version} as ONNX {found}, so nothing was written. Use 'reelgate build'."
            )
        files = sorted(file.name for file in folder.iterdir())
        streams = {name: f"{stem}.onnx" for name, stem in stems.items()}
        record = {"format": FORMAT, "model": version, "files": files, "streams": streams, **asdict(bundle.scoring)}
        write_json(folder / SCORING, record)
        remove(target)
    check = {"videos": len(gaps), "largest_difference": max(gaps)}
    return {"model": version, "folder": str(target), "files": [*files, SCORING], **check}


def _check_free(target: Path) -> None:
    """An earlier export makes way."""
    earlier = read_cached(target / SCORING) if target.is_dir() else None
    ours = [*earlier["files"], SCORING] if isinstance(earlier, dict) and "files" in earlier else []
    if target.is_file() or any(file.name not in ours for file in target.glob("*")):
        raise ReelgateError(f"{target} exists, and is not just an earlier export. Name another folder with --output.")


class _Pictures(torch.nn.Module):
    """A network of single pictures, without the axis for steps."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network(pixels[:, None])


def _write(stream: Stream, network: Network, file: Path, name: str) -> None:
    spec = {"format": 1, **stream.input.model_dump(), "steps": network.steps, **BYTES_TO_LOGITS}
    if isinstance(blueprint := stream.blueprint, Imported):
        spec["trained_on"] = list(blueprint.origin.trained_on)
    if isinstance(network.head, OnnxGraph):  # it goes out as it came in
        file.write_bytes(network.head.graph)
        spec |= network.head.convention.model_dump(mode="json")
    else:
        _trace(network, stream.input.size, file, name)
    YAML().dump(spec, file.with_suffix(".yaml"))


def _trace(network: Network, size: int, file: Path, name: str) -> None:
    module, steps = (_Pictures(network), ()) if network.steps == 1 else (network, (network.steps,))
    try:
        torch.onnx.export(
            module.eval().to(memory_format=torch.contiguous_format),
            (torch.zeros(2, *steps, size, size, 3, dtype=torch.uint8),),
            file,
            input_names=["pixels"],
            output_names=["logits"],
            dynamic_shapes=({0: "batch"},),
            external_data=False,
            verbose=False,
        )
    except Exception as error:  # the exporter raises many kinds
        cause = first_line(error.__cause__ if isinstance(error.__cause__, Exception) else error)
        raise ReelgateError(f"PyTorch cannot export {name} stream to ONNX ({cause}). Use 'reelgate build'.") from error


def _some_videos(registry: Registry) -> list[Path]:
    """A clone may have the model and none of the data."""
    workspace = registry.workspace
    videos = testable(Store(workspace).current()) if workspace.manifest.exists() else []
    return [workspace.video(v.id) for v in sample([v for v in videos if workspace.video(v.id).exists()], CHECKED)]


def _differences(ours: Predictor, theirs: Predictor, files: Sequence[Path]) -> list[float]:
    """For each file with a face, the largest in a face's score or in what a stream makes of a face."""
    gaps = []
    for file in track(files, "Checking", len(files)):
        try:
            footage = read_clips(file, ours.inputs)
        except UnreadableError:
            continue
        first, second = (
            [
                score
                for means in predictor.means(footage, predictor.outputs(footage)).values()
                for score in (predictor.scoring.score(means), *(float(probability(mean)) for mean in means.values()))
            ]
            for predictor in (ours, theirs)
        )
        if first:
            gaps.append(float(np.abs(np.subtract(first, second)).max()))
    return gaps
