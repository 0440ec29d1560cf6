"""The training loop for every stream. It needs PyTorch and a folder, and nothing of the platform."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from reelgate.components.common.compute import mixed_precision
from reelgate.components.common.files import atomic, digest, write_json
from reelgate.components.common.parallel import in_threads
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.inference.fusion import probability
from reelgate.components.training.batches import load_batch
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
from reelgate.components.training.sampler import Couple, Sampler
from reelgate.components.video import mtcnn

WARM_UP, AVERAGE_FROM = 0.1, 0.5  # of all steps


def train(job: Job, until: int | None = None, report: Callable[[Epoch], None] = lambda _: None) -> None:
    """Train up to an epoch, from the job's checkpoint if it has one. Stopping on the way changes nothing."""
    if len(job.curve) >= (until := until or job.stream.recipe.epochs):
        return
    trainer = _Trainer(job)
    for epoch in range(len(trainer.curve) + 1, until + 1):
        started = time.monotonic()
        loss = trainer.run_epoch(epoch)
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss} in epoch {epoch}; lower training.rate")
        write_json(job.folder / SECONDS, time.monotonic() - started)  # not in the curve, which a rerun repeats
        report(trainer.finish_epoch(epoch, loss))
    finished = len(trainer.curve) == job.stream.recipe.epochs
    if finished and (means := _out_of_fold(job)):
        save_means(job.folder / OUT_OF_FOLD, means)
    write_json(job.folder / CURVE, trainer.curve)
    if finished:  # three times the size of the weights, so not kept
        (job.folder / CHECKPOINT).unlink()


def _out_of_fold(job: Job) -> Means:
    """Each training video's outputs from a fit without its group."""
    recipe, examples = job.stream.recipe, job.examples
    means: Means = {}
    groups = sorted({(example.dataset, example.group) for example in examples.whole}, key=lambda g: (g[0], digest(g)))
    fold_of = {group: place % recipe.folds for place, (_, group) in enumerate(groups)}
    for fold in range(recipe.folds):
        rest = replace(examples, train=[example for example in examples.train if fold_of[example.group] != fold])
        if rest.usable:
            trainer = _Trainer(replace(job, examples=rest, folder=job.folder / "fold"))
            for epoch in range(1, trainer.recipe.epochs + 1):
                trainer.run_epoch(epoch)
            means |= trainer.means([example for example in examples.whole if fold_of[example.group] == fold])
    return means


class _Trainer(Worker):
    def __init__(self, job: Job) -> None:
        torch.backends.cudnn.deterministic = True
        if job.stream.recipe.blend:
            mtcnn.networks()  # built in a loading thread, they would disturb this one's random numbers
        super().__init__(job)
        self.recipe = job.stream.recipe
        self.sampler = Sampler(job.examples, job.stream)
        self.weights = [weights for weights in self.network.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.AdamW(self.weights, weight_decay=self.recipe.weight_decay, fused=True)
        self.curve: list[Epoch] = []
        self.average: dict[str, Tensor] = {}
        if (job.folder / CHECKPOINT).exists():
            state = torch.load(job.folder / CHECKPOINT, self.device, weights_only=True)
            self.network.load_state_dict(state["learned"], strict=False)
            self.optimiser.load_state_dict(state["optimiser"])
            self.curve, self.average = state["curve"], state["average"]

    def run_epoch(self, epoch: int) -> float:
        random = np.random.default_rng([self.job.seed, epoch])
        torch.manual_seed(random.integers(2**31))
        self.network.train()
        total = torch.zeros((), device=self.device)
        fake = torch.tensor([0, 1], device=self.device).repeat(self.sampler.half)
        first, steps = (epoch - 1) * self.sampler.steps, self.recipe.epochs * self.sampler.steps
        batches = in_threads(self._load, enumerate(self.sampler.epoch(random), first), torch.get_num_threads())
        for step, data in enumerate(batches, first):
            progress = (step + 0.5) / steps
            self.optimiser.param_groups[0]["lr"] = self.recipe.rate * _schedule(progress)
            features = self.features(data)
            with mixed_precision(self.device):
                loss = self.job.stream.blueprint.loss(self.network.head, features, fake, progress)
            self.optimiser.zero_grad()
            loss.backward()
            if self.recipe.clip:
                torch.nn.utils.clip_grad_norm_(self.weights, self.recipe.clip)
            self.optimiser.step()
            total += loss.detach()
            if self.recipe.keep == "average" and (averaged := step + 1 - int(AVERAGE_FROM * steps)) > 0:
                self._add_to_average(averaged)
        if epoch == self.recipe.epochs:
            self.network.load_state_dict(self.average, strict=False)
        return total.item() / self.sampler.steps

    def _add_to_average(self, number: int) -> None:
        for name, value in self.network.learned().items():
            if value.is_floating_point():
                self.average[name] = self.average.get(name, value).lerp(value, 1 / number)

    def finish_epoch(self, epoch: int, train_loss: float) -> Epoch:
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
        learned = self.network.learned()
        if self.job.kept(self.curve) is point:
            with atomic(folder / LEARNED) as scratch:
                save_file(learned, scratch)
            save_means(folder / OUTPUTS, means)
        state = {"learned": learned, "optimiser": self.optimiser.state_dict(), "average": self.average}
        with atomic(folder / CHECKPOINT) as scratch:
            torch.save(state | {"curve": self.curve}, scratch)
        return point

    def _load(self, batch: tuple[int, list[Couple]]) -> Tensor:
        step, couples = batch
        random = np.random.default_rng([self.job.seed, 0, step])
        data = torch.from_numpy(load_batch(couples, self.job.source, self.job.stream, random))
        return data.pin_memory() if self.device.type == "cuda" else data


def _schedule(progress: float) -> float:
    if progress < WARM_UP:
        return progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
