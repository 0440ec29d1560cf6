"""The training loop for every stream. It needs PyTorch and a folder, and nothing of the platform."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from reelgate.components.common.compute import best_device, in_batches, mixed_precision
from reelgate.components.common.files import atomic, read_json, write_json
from reelgate.components.common.parallel import in_threads
from reelgate.components.detectors.base import Stream
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.inference.fusion import face_means, fuse
from reelgate.components.training.batches import Draw, Sampler
from reelgate.components.training.examples import Example, Examples

# The code that a trained stream depends on.
CODE = (
    "video",
    "layers",
    "detectors",
    "inference/fusion.py",
    "training/examples.py",
    "training/batches.py",
    "training/loop.py",
)
WARM_UP = 0.1  # of all steps
CURVE, HEAD, OUTPUTS, CHECKPOINT = "curve.json", "head.safetensors", "val.npz", "checkpoint.pt"

Point = dict[str, float]  # of a learning curve


@dataclass(frozen=True)
class Job:
    stream: Stream
    examples: Examples
    seed: int
    folder: Path  # for its checkpoint and results
    features: Path | None = None  # the trunk's stored output, if there is one

    @property
    def curve(self) -> list[Point]:
        return read_json(self.folder / CURVE) if (self.folder / CURVE).exists() else []


def kept_epoch(curve: Sequence[Point]) -> Point:
    """Chosen by loss, which is steadier than AUC on few videos."""
    return min(curve, key=lambda point: point["val_loss"])


@torch.no_grad()
def encode(frozen: nn.Module, pixels: Tensor) -> Tensor:
    """A trunk's output with channels last and at half precision, whether it is then stored or used at once."""
    return in_batches(frozen, pixels).movedim(1, -1).half()


def train(job: Job, until: int | None = None, report: Callable[[Point], None] = lambda _: None) -> None:
    """Train up to an epoch, from the job's checkpoint if it has one. Stopping on the way changes nothing."""
    trainer = _Trainer(job)
    for epoch in range(len(trainer.curve) + 1, (until or job.stream.recipe.epochs) + 1):
        loss = trainer.run_epoch(epoch)
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss} in epoch {epoch}; lower training.rate")
        report(trainer.finish_epoch(epoch, loss))
    write_json(job.folder / CURVE, trainer.curve)


class _Trainer:
    def __init__(self, job: Job) -> None:
        self.job, self.recipe, self.device = job, job.stream.recipe, best_device()
        torch.backends.cudnn.deterministic = True
        network = job.stream.blueprint.build(pretrained=not job.features, seed=job.seed)
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.frozen, self.head = network.frozen, network.head
        self.sampler = Sampler(job.examples.train, self.recipe)
        self.optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=self.recipe.weight_decay, fused=True)
        self.curve: list[Point] = []
        if (job.folder / CHECKPOINT).exists():
            state = torch.load(job.folder / CHECKPOINT, self.device, weights_only=True)
            self.head.load_state_dict(state["head"])
            self.optimiser.load_state_dict(state["optimiser"])
            self.curve = state["curve"]

    def run_epoch(self, epoch: int) -> float:
        random = np.random.default_rng([self.job.seed, epoch])
        torch.manual_seed(random.integers(2**31))
        self.head.train()
        total = torch.zeros((), device=self.device)
        batches = in_threads(self._load_batch, self.sampler.epoch(random), workers=1)
        for step, (data, labels) in enumerate(batches, (epoch - 1) * self.sampler.steps):
            self.optimiser.param_groups[0]["lr"] = self._rate(step)
            # On the CPU the trunk stays in float32, so that stored features and fresh ones are the same.
            with mixed_precision(self.device) if self.device.type == "cuda" else nullcontext():
                features = self._features(data)
            with mixed_precision(self.device):
                outputs = self.head(features)
            labels = labels.to(self.device, non_blocking=True)
            loss = cross_entropy(outputs.float(), labels[:, None].expand(-1, outputs.shape[-1]))
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            total += loss.detach()
        return total.item() / self.sampler.steps

    def finish_epoch(self, epoch: int, train_loss: float) -> Point:
        """Validate, keep the weights if they are the best so far, and write a checkpoint."""
        val = self.job.examples.val
        means = self._validate(val)
        scores = np.array([fuse(np.stack(list(faces.values()))[:, None], [1]).max() for faces in means])
        fake = np.array([example.fake for example in val])
        point = {
            "epoch": epoch,
            "train_loss": train_loss,
            "val_loss": balanced_loss(fake, scores),
            "val_auc": auc(fake, scores) or 0.0,
        }
        self.curve.append(point)
        folder = self.job.folder
        if kept_epoch(self.curve) is point:
            with atomic(folder / HEAD) as scratch:
                save_file({name: value.contiguous() for name, value in self.head.state_dict().items()}, scratch)
            rows = [(e.id, *item) for e, faces in zip(val, means, strict=True) for item in faces.items()]
            ids, faces, outputs = zip(*rows, strict=True)
            with atomic(folder / OUTPUTS) as scratch:
                np.savez(scratch, ids=ids, faces=faces, outputs=outputs)
        with atomic(folder / CHECKPOINT) as scratch:
            state: dict[str, Any] = {"head": self.head.state_dict(), "optimiser": self.optimiser.state_dict()}
            torch.save(state | {"curve": self.curve}, scratch)
        return point

    @torch.no_grad()
    def _validate(self, examples: Sequence[Example]) -> list[dict[int, np.ndarray]]:
        self.head.eval()
        means = []
        loaded = in_threads(lambda example: self._pinned(np.array(self._file(example))), examples, workers=1)
        for example, data in zip(examples, loaded, strict=True):
            outputs = torch.cat([self.head(self._features(part)) for part in data.split(self.recipe.batch)])
            means.append(face_means(outputs.cpu().numpy(), example.faces))
        return means

    def _rate(self, step: int) -> float:
        done = (step + 0.5) / (self.recipe.epochs * self.sampler.steps)
        decay = (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
        return self.recipe.rate * (done / WARM_UP if done < WARM_UP else decay)

    def _file(self, example: Example) -> np.ndarray:
        """Mapped and not read, so that memory does not grow with the dataset."""
        return np.load((self.job.features or self.job.examples.pixels) / f"{example.id}.npy", mmap_mode="r")

    def _load_batch(self, draws: list[Draw]) -> tuple[Tensor, Tensor]:
        data = np.stack([self._file(example)[row] for example, row in draws])
        return self._pinned(data), self._pinned(np.array([example.fake for example, _ in draws], np.int64))

    def _pinned(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values)
        return tensor.pin_memory() if self.device.type == "cuda" else tensor

    def _features(self, data: Tensor) -> Tensor:
        data = data.to(self.device, non_blocking=True)
        return (data if self.job.features else encode(self.frozen, data)).movedim(-1, 1).float()
