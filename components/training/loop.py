"""The training loop for every stream. It needs PyTorch and a folder, and nothing of the platform."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from reelgate.components.common.compute import mixed_precision
from reelgate.components.common.files import atomic, write_json
from reelgate.components.common.parallel import in_threads
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.inference.fusion import face_means, probability
from reelgate.components.training.batches import Couple, Sampler, load_batch
from reelgate.components.training.jobs import CHECKPOINT, CURVE, LEARNED, OUTPUTS, SECONDS, Epoch, Job, Worker
from reelgate.components.video import mtcnn

WARM_UP = 0.1  # of all steps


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
    write_json(job.folder / CURVE, trainer.curve)
    if len(trainer.curve) == job.stream.recipe.epochs:  # three times the size of the weights, so not kept
        (job.folder / CHECKPOINT).unlink()


class _Trainer(Worker):
    def __init__(self, job: Job) -> None:
        torch.backends.cudnn.deterministic = True
        if job.stream.recipe.blend:
            mtcnn.networks()  # built in a loading thread, they would disturb this one's random numbers
        super().__init__(job)
        self.recipe = job.stream.recipe
        self.sampler = Sampler(job.examples.train, self.recipe)
        self.weights = [weights for weights in self.network.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.AdamW(self.weights, weight_decay=self.recipe.weight_decay, fused=True)
        self.curve: list[Epoch] = []
        if (job.folder / CHECKPOINT).exists():
            state = torch.load(job.folder / CHECKPOINT, self.device, weights_only=True)
            self.network.load_state_dict(state["learned"], strict=False)
            self.optimiser.load_state_dict(state["optimiser"])
            self.curve = state["curve"]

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
        return total.item() / self.sampler.steps

    def finish_epoch(self, epoch: int, train_loss: float) -> Epoch:
        """Validate, keep the weights if they are the ones to use so far, and write a checkpoint."""
        val, folder = self.job.examples.val, self.job.folder
        means = [face_means(self.outputs(example), example.faces) for example in val]
        scores = np.array([probability(np.array(list(faces.values()), float)).max() for faces in means])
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
            rows = [(e.id, *item) for e, faces in zip(val, means, strict=True) for item in faces.items()]
            ids, faces, outputs = zip(*rows, strict=True)
            with atomic(folder / OUTPUTS) as scratch:
                np.savez(scratch, ids=ids, faces=faces, outputs=outputs)
        with atomic(folder / CHECKPOINT) as scratch:
            torch.save({"learned": learned, "optimiser": self.optimiser.state_dict(), "curve": self.curve}, scratch)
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
