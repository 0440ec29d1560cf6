"""The training loop for every stream. It needs PyTorch and a folder, and nothing of the platform."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import tee

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.optim.swa_utils import get_swa_multi_avg_fn

from reelgate.components.common.compute import mixed_precision
from reelgate.components.common.files import atomic, digest, write_json
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.inference.fusion import probability
from reelgate.components.training.batches import Step
from reelgate.components.training.cuda_graph import GraphedStep
from reelgate.components.training.device_augmentation import warped
from reelgate.components.training.distributed import gathered, own_share, rank, share_buffers, synchronised, workers
from reelgate.components.training.examples import Example
from reelgate.components.training.jobs import (
    CHECKPOINT,
    CURVE,
    LEARNED,
    OUT_OF_FOLD,
    OUTPUTS,
    SECONDS,
    Epoch,
    Job,
    Means,
    Worker,
    save_means,
)
from reelgate.components.training.sampler import Sampler

WARM_UP, AVERAGE_FROM = 0.1, 0.5  # of all steps


def train(
    job: Job,
    until: int | None = None,
    report: Callable[[Epoch], None] = lambda _: None,
    device: torch.device | None = None,
) -> None:
    """Train up to an epoch, from the job's checkpoint if it has one. Stopping on the way changes nothing.

    Every epoch is reported, those of earlier runs too. Its files are written first, so `report` may end the training.
    """
    until, known = until or job.epochs, job.curve
    for point in known[:until]:
        report(point)
    if len(known) >= until:
        return
    trainer = Trainer(job, device)
    for epoch in range(len(known) + 1, until + 1):
        if epoch > len(trainer.curve):  # else a run ended between its checkpoint and its curve
            started = time.monotonic()
            if not math.isfinite(loss := trainer.run_epoch(epoch)):
                raise FloatingPointError(f"the loss is {loss} in epoch {epoch}; lower training.rate")
            trainer.finish_epoch(epoch, loss, time.monotonic() - started)
        means = _out_of_fold(job, trainer.device) if epoch == job.epochs else {}
        if rank() == 0:
            if means:
                save_means(job.folder / OUT_OF_FOLD, means)
            write_json(job.folder / CURVE, trainer.curve[:epoch])
            if epoch == job.epochs:  # three times the size of the weights, so not kept
                (job.folder / CHECKPOINT).unlink()
        report(trainer.curve[epoch - 1])


def _out_of_fold(job: Job, device: torch.device) -> Means:
    """Each training video's outputs from a fit without its group."""
    recipe, examples = job.stream.recipe, job.examples
    means: Means = {}
    groups = sorted({(example.dataset, example.group) for example in examples.whole}, key=lambda g: (g[0], digest(g)))
    fold_of = {group: place % recipe.folds for place, (_, group) in enumerate(groups)}
    for fold in range(recipe.folds):
        rest = replace(examples, train=[example for example in examples.train if fold_of[example.group] != fold])
        if rest.usable:
            trainer = Trainer(replace(job, examples=rest, folder=job.folder / "fold"), device)
            for epoch in range(1, trainer.recipe.epochs + 1):
                trainer.run_epoch(epoch)
            trainer.exact = True  # these outputs set the threshold
            means |= trainer.means([example for example in examples.whole if fold_of[example.group] == fold])
    return means


class Trainer(Worker):
    exact = False  # on a GPU, each epoch's validation runs in mixed precision too

    def __init__(self, job: Job, device: torch.device | None = None) -> None:
        torch.backends.cudnn.deterministic = True
        super().__init__(job, device)
        self.recipe, on_gpu = job.stream.recipe, self.device.type == "cuda"
        self.sampler = Sampler(job.examples, job.stream)
        self.fake = torch.tensor([0, 1], device=self.device).repeat(self.sampler.half // workers())
        # Tensors, because a CUDA graph would keep the first value of a number.
        self.rate, self.progress, self.total_loss = (torch.zeros((), device=self.device) for _ in range(3))
        self.weights = [weights for weights in self.network.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self.weights, weight_decay=self.recipe.weight_decay, fused=True, capturable=on_gpu
        )
        self.graphed = GraphedStep() if on_gpu and workers() == 1 else None
        state = self.network.state_dict()
        self.averaged = {name: state[name] for name in self.network.learned() if state[name].is_floating_point()}
        self.curve: list[Epoch] = []
        self.average: dict[str, Tensor] = {}
        if (job.folder / CHECKPOINT).exists():
            state = torch.load(job.folder / CHECKPOINT, self.device, weights_only=True)
            self.network.load_state_dict(state["learned"], strict=False)
            groups = self.optimiser.state_dict()["param_groups"]  # ours, since it may come from another device
            self.optimiser.load_state_dict(state["optimiser"] | {"param_groups": groups})
            self.curve, self.average = state["curve"], state["average"]
        self.optimiser.param_groups[0]["lr"] = self.rate
        self.synchronised = synchronised(self.network, self.loss) if workers() > 1 else None

    def run_epoch(self, epoch: int) -> float:
        random = np.random.default_rng([self.job.seed, epoch])
        torch.manual_seed(random.integers(2**31) + rank())
        self.network.train()
        self.total_loss.zero_()
        first, steps = (epoch - 1) * self.sampler.steps, self.recipe.epochs * self.sampler.steps
        drawn = enumerate(self.sampler.epoch(random), first)
        requests, again = tee(Step(number, own_share(list(enumerate(pairs)))) for number, pairs in drawn)
        for batch, request in zip(self.load(requests), again, strict=True):
            step, batch = request.number, batch.to(self.device, non_blocking=True)
            if self.batches.stream is not self.job.stream:
                batch = warped(batch, self.recipe.augment, request, self.job.seed)
            self.progress.fill_(progress := (step + 0.5) / steps)
            self.rate.fill_(self.recipe.rate * _schedule(progress))
            if self.graphed:
                self.graphed(self.step, batch)
            else:
                self.step(batch)
            if self.recipe.keep == "average" and (averaged := step - int(AVERAGE_FROM * steps)) >= 0:
                self._add_to_average(averaged)
        if epoch == self.recipe.epochs:
            self.network.load_state_dict(self.average, strict=False)
        return float(np.mean(gathered(self.total_loss.item()))) / self.sampler.steps

    def loss(self, batch: Tensor) -> Tensor:
        features = self.features(batch)
        with mixed_precision(self.device):
            return self.job.stream.blueprint.loss(self.network.head, features, self.fake, self.progress)

    def step(self, batch: Tensor) -> None:
        loss = (self.synchronised or self.loss)(batch)
        self.optimiser.zero_grad()
        loss.backward()
        if self.recipe.clip:
            torch.nn.utils.clip_grad_norm_(self.weights, self.recipe.clip)
        self.optimiser.step()
        self.total_loss += loss.detach()

    def _add_to_average(self, so_far: int) -> None:
        self.average = self.average or {name: value.clone() for name, value in self.averaged.items()}
        get_swa_multi_avg_fn()(list(self.average.values()), list(self.averaged.values()), so_far)

    def means(self, examples: Sequence[Example]) -> Means:
        """Each worker scores its share."""
        share_buffers(self.network)
        parts = gathered(super().means(own_share(examples)))
        return dict(sorted(item for part in parts for item in part.items()))

    def finish_epoch(self, epoch: int, train_loss: float, seconds: float) -> None:
        """Validate, keep the weights if they are the ones to use so far, and write a checkpoint."""
        val, folder = self.job.examples.val, self.job.folder
        means = self.means(val)
        scores = np.array([probability(np.array(list(means[e.id].values()), float)).max() for e in val])
        fake = np.array([example.fake for example in val])
        point = {
            "epoch": epoch,
            "train_loss": train_loss,
            "val_loss": balanced_loss(fake, scores),
            "val_auc": auc(fake, scores) or 0.0,
        }
        self.curve.append(point)
        if rank():
            return
        write_json(folder / SECONDS, seconds)  # not in the curve, which a rerun repeats
        learned = self.network.learned()
        if self.job.kept(self.curve) is point:
            with atomic(folder / LEARNED) as scratch:
                save_file(learned, scratch)
            save_means(folder / OUTPUTS, means)
        state = {"learned": learned, "optimiser": self.optimiser.state_dict(), "average": self.average}
        with atomic(folder / CHECKPOINT) as scratch:
            torch.save(state | {"curve": self.curve}, scratch)


def _schedule(progress: float) -> float:
    if progress < WARM_UP:
        return progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
