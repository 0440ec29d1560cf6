"""One training of one stream: what it reads, what it leaves in its folder, and its network at work."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from reelgate.components.common.compute import batch_size, best_device, mixed_precision
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, read_json, remove
from reelgate.components.common.parallel import cores
from reelgate.components.detectors.base import Stream
from reelgate.components.inference.fusion import face_means
from reelgate.components.training.batches import Batches, Features
from reelgate.components.training.device_augmentation import left_to_loaders
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.loader import Loader
from reelgate.components.training.sampler import Draw
from reelgate.components.video.crop_file import Crops

CURVE, SECONDS, LEARNED, OUTPUTS = "curve.json", "seconds.json", "learned.safetensors", "val.npz"
CHECKPOINT, OUT_OF_FOLD = "checkpoint.pt", "out-of-fold.npz"

Epoch = dict[str, float]  # a point of a learning curve
Means = dict[str, dict[int, np.ndarray]]  # a stream's mean output, by video and face


@dataclass(frozen=True)
class Job:
    stream: Stream
    examples: Examples
    seed: int
    folder: Path  # for its checkpoint and results
    features: Path | None = None  # the trunk's stored output, if there is one
    versions: Mapping[str, str] = field(default_factory=dict)  # of the detectors that its stream comes from

    @property
    def curve(self) -> list[Epoch]:
        return read_json(self.folder / CURVE) if (self.folder / CURVE).exists() else []

    @property
    def epochs(self) -> int:
        return self.stream.recipe.epochs

    @property
    def source(self) -> Crops | Features:
        return Features(self.features) if self.features else self.examples.crops

    def reset_if_damaged(self) -> None:
        """Start afresh if one of its files was cut short. The same seed then gives the same result."""
        readers: dict[str, Callable[[Path], Any]] = {
            CURVE: read_json,
            LEARNED: lambda path: safe_open(path, "pt"),
            OUTPUTS: lambda path: ZipFile(path).close(),
            OUT_OF_FOLD: lambda path: ZipFile(path).close(),
            CHECKPOINT: lambda path: ZipFile(path).close(),
        }
        try:
            for name, read in readers.items():
                if (self.folder / name).exists():
                    read(self.folder / name)
        except (ReelgateError, SafetensorError, BadZipFile):
            remove(self.folder)

    def kept(self, curve: Sequence[Epoch]) -> Epoch:
        """The best is chosen by loss, which is steadier than AUC on few videos."""
        return min(curve, key=lambda epoch: epoch["val_loss"]) if self.stream.recipe.keep == "best" else curve[-1]


def save_means(path: Path, means: Means) -> None:
    rows = [(content_id, *item) for content_id, faces in means.items() for item in faces.items()]
    ids, faces, outputs = zip(*rows, strict=True)
    with atomic(path) as scratch:
        np.savez(scratch, ids=ids, faces=faces, outputs=outputs)


def load_means(path: Path) -> Means:
    means: Means = {}
    with np.load(path) as saved:
        for content_id, face, output in zip(saved["ids"], saved["faces"].tolist(), saved["outputs"], strict=True):
            means.setdefault(str(content_id), {})[face] = output
    return means


def is_whole_array(path: Path) -> bool:
    """False for one that is missing or cut short."""
    try:
        np.load(path, mmap_mode="r")
    except (FileNotFoundError, EOFError, ValueError):
        return False
    return True


@torch.no_grad()
def encode(trunk: nn.Module, pixels: Tensor) -> Tensor:
    """A frozen trunk's output with channels last and at half precision, whether it is then stored or used at once."""
    return torch.cat([trunk(part) for part in pixels.split(batch_size(pixels.device))]).movedim(1, -1).half()


class Worker:
    """A job's network, fed from the job's files."""

    exact = True  # its outputs are those that the service would give

    def __init__(self, job: Job, device: torch.device | None = None) -> None:
        self.job, self.device = job, device or best_device()
        torch.set_num_threads(min(torch.get_num_threads(), cores()))  # PyTorch counts the host's, even in a container
        self.batches = Batches(job.source, left_to_loaders(job.stream, self.device), job.seed)
        self.load = Loader(self.batches, self.device, torch.get_num_threads())
        self.network = job.stream.blueprint.build(pretrained=not job.features, seed=job.seed)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, data: Tensor) -> Tensor:
        """The head's input, from a batch of what the files hold."""
        flat, trunk = data.to(self.device, non_blocking=True).flatten(0, 1), self.network.trunk
        frozen = self.job.stream.blueprint.frozen
        # On the CPU a frozen trunk stays in float32, so that stored features and fresh ones are the same.
        fast = not self.exact if self.device.type == "cuda" else self.network.training and not frozen
        with mixed_precision(self.device) if fast else nullcontext():
            features = (flat if self.job.features else encode(trunk, flat)).movedim(-1, 1) if frozen else trunk(flat)
        return self.network.arrange(features.float(), len(data))

    @torch.no_grad()
    def outputs(self, examples: Sequence[Example]) -> list[np.ndarray]:
        """For each video, one for each of its units. A batch holds as many videos as fill it."""
        if not examples:
            return []
        self.network.eval()
        outputs = torch.cat([self.network.head(self.features(batch)) for batch in self.load(self._packed(examples))])
        return np.split(outputs.cpu().numpy(), np.cumsum([len(example.units) for example in examples])[:-1])

    def means(self, examples: Sequence[Example]) -> Means:
        return {e.id: face_means(outputs, e.faces) for e, outputs in zip(examples, self.outputs(examples), strict=True)}

    def _packed(self, examples: Sequence[Example]) -> Iterator[list[Draw]]:
        draws = (Draw(example, rows) for example in examples for rows in example.units)
        while batch := list(islice(draws, batch_size(self.device, self.network.steps))):
            yield batch
