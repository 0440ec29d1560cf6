"""Training and scoring on a GPU. It needs only the numerical libraries: no network, no footage and no weights."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import timm
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from benchmarks.common import Figures, Setting, timed
from reelgate.components.common.compute import CPU, best_device, one_thread
from reelgate.components.common.parallel import cores
from reelgate.components.common.strict import merged
from reelgate.components.detectors.base import Preset, Stream
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.inference.fusion import probability
from reelgate.components.layers import transformer
from reelgate.components.training.batches import Batches
from reelgate.components.training.examples import Example, Examples
from reelgate.components.training.grid import expand
from reelgate.components.training.jobs import Job, Worker
from reelgate.components.training.loop import Trainer
from reelgate.components.training.sampler import Sampler
from reelgate.components.video.crop import resized
from reelgate.components.video.crop_file import Crops, add_crops, packed
from reelgate.components.video.drawing import Person, Scene
from reelgate.components.video.landmarks import crop_landmarks

VIDEOS, PICTURES = 8, 8
CHECK_STEPS, SCORE_TOLERANCE, LOSS_TOLERANCE = 8, 0.02, 0.1
TIMED = ["lora-tsf", "icapsnet-tsf", "capsule-lstm", "conv-lstm", "resnext-lstm", "sae-glstm-capsule", "self-blend"]
SECONDS = 4  # of each timed epoch, roughly
LAST_START = 390  # seconds. No measurement begins later, so that the whole ends within eight minutes
REHEARSED = ["self-blend"]


def gpu(_: Setting) -> Figures:
    """Without a GPU it is a rehearsal, which runs the same code briefly on the CPU. Its figures mean nothing."""
    started, on_gpu = time.monotonic(), (device := best_device()).type == "cuda"
    torch.set_num_threads(cores() if on_gpu else 1)
    checked = [name for name in CATALOGUE if name != "ensemble"]
    figures: Figures = {"card": torch.cuda.get_device_name() if on_gpu else "none", "left_out": []}
    parts = (agreement, checked, "quick"), (speed, TIMED, "paper") if on_gpu else (speed, REHEARSED, "quick")
    with tempfile.TemporaryDirectory() as scratch, random_weights():
        for measure, names, preset in parts:
            for name, job in jobs(names, preset, Path(scratch)):
                if time.monotonic() - started > LAST_START:
                    figures["left_out"].append(f"{measure.__name__} of {name}")
                    continue
                figures.setdefault(measure.__name__, {})[name] = found = measure(job, device)
                print(name, found, file=sys.stderr)
    return figures | {"seconds": time.monotonic() - started}


def agreement(job: Job, device: torch.device) -> Figures:
    """The same few steps on both devices, and the GPU's weights scored on both. Dropout differs between them."""
    steps, batch = (CHECK_STEPS, 8) if device.type == "cuda" else (1, 2)
    job = sized(job, steps, batch=batch, epochs=2, max_steps=2 * steps, rate=min(job.stream.recipe.rate, 1e-3))
    job = replace(job, examples=replace(job.examples, val=job.examples.val[:batch]))
    with one_thread():  # so that no time goes to starting loader processes for so few steps
        there, here = Trainer(job, device), Trainer(job, CPU)
    losses = there.run_epoch(1), here.run_epoch(1)
    here.network.load_state_dict(there.network.state_dict())
    there.exact = True
    ours, theirs = (_scores(trainer) for trainer in (there, here))
    loss, score = abs(losses[0] / losses[1] - 1), float(np.abs(ours - theirs).max())
    return {"loss_differs_by": loss, "scores_differ_by": score, "ok": loss < LOSS_TOLERANCE and score < SCORE_TOLERANCE}


def speed(job: Job, device: torch.device) -> Figures:
    """Whole epochs with their augmentation, after one to warm up. Both loops have a loader process for each core."""
    ours, plain = (_rate(job, partial(loop, device=device)) for loop in (our_loop, plain_loop))
    return {"ours": ours, "plain": plain, "speed": ours["pictures_per_second"] / plain["pictures_per_second"]}


def our_loop(job: Job, device: torch.device) -> Callable[[int], Any]:
    trainer = Trainer(job, device)

    def run(steps: int) -> None:
        trainer.sampler.steps = steps
        trainer.run_epoch(1)

    return run


def plain_loop(job: Job, device: torch.device) -> Callable[[int], Any]:
    """As in PyTorch's tutorials: float32, and a DataLoader of single examples."""
    network = job.stream.blueprint.build(pretrained=False).to(device).train()
    optimiser = torch.optim.AdamW([weights for weights in network.parameters() if weights.requires_grad], 1e-4)
    pairs, half = _Pairs(job), job.stream.recipe.batch // 2
    order: list[int] = []
    loader = DataLoader(
        pairs,
        half,
        sampler=order,
        num_workers=cores(),
        pin_memory=device.type == "cuda",
        persistent_workers=True,
        multiprocessing_context="forkserver",
    )
    fake, progress = torch.tensor([0, 1], device=device).repeat(half), torch.ones((), device=device)

    @patch.object(transformer, "mixed_precision", nullcontext)
    def run(steps: int) -> None:
        order[:] = range(steps * half)
        for batch in loader:
            pixels = batch.to(device, non_blocking=True).flatten(0, 1)
            features = network.arrange(network.trunk(pixels.flatten(0, 1)), len(pixels))
            optimiser.zero_grad()
            job.stream.blueprint.loss(network.head, features, fake, progress).backward()
            optimiser.step()

    return run


class _Pairs(Dataset):
    def __init__(self, job: Job) -> None:
        epoch = Sampler(job.examples, job.stream).epoch(np.random.default_rng(0))
        self.job, self.pairs = job, [pair for batch in epoch for pair in batch]

    def __getitem__(self, number: int) -> Tensor:
        pair, random = self.pairs[number % len(self.pairs)], np.random.default_rng(number)
        return torch.from_numpy(np.stack(Batches(self.job.source, self.job.stream, 0).load_pair(pair, random)))


def _rate(job: Job, loop: Callable[[Job], Callable[[int], Any]]) -> Figures:
    run = loop(sized(job, 64))
    run(5)
    steps = max(5, round(SECONDS * 8 / timed(partial(run, 8))[0]))
    with _utilisation() if torch.cuda.is_available() else nullcontext([0]) as readings:
        seconds = timed(partial(run, steps))[0]
    pictures = steps * job.stream.recipe.batch * job.stream.blueprint.steps
    return {"pictures_per_second": pictures / seconds, "gpu_busy": float(np.mean(readings)) / 100}


@contextmanager
def _utilisation() -> Iterator[list[int]]:
    readings, done = [], threading.Event()

    def read() -> None:
        time.sleep(1)  # the driver reports on the past second
        readings.append(torch.cuda.utilization())
        while not done.wait(0.2):
            readings.append(torch.cuda.utilization())

    (reader := threading.Thread(target=read)).start()
    try:
        yield readings
    finally:
        done.set()
        reader.join()


def _scores(worker: Worker) -> np.ndarray:
    return probability(np.concatenate(worker.outputs(worker.job.examples.val)).astype(float))


def sized(job: Job, steps: int, **changes: Any) -> Job:
    """With this many steps in an epoch."""
    recipe = job.stream.recipe.model_copy(update={"epochs": 1000, "draws": 10**6, "max_steps": 1000 * steps} | changes)
    return replace(job, stream=replace(job.stream, recipe=recipe))


def jobs(detectors: Iterable[str], preset: Preset, folder: Path) -> Iterator[tuple[str, Job]]:
    """Each stream of each detector's usual settings. Reconstructions are left out, since they need weights."""
    for name in detectors:
        settings = merged(CATALOGUE[name].usual(preset), {"training": {"reconstructions": 0}})
        for training in expand(CATALOGUE[name], preset, settings)[1]:
            stream = training.stream()
            yield training.name, Job(stream, _drawn(stream, folder / training.key), 0, folder / "results")


def _drawn(stream: Stream, folder: Path) -> Examples:
    crops, examples, steps = Crops(folder, stream.input), [], stream.blueprint.steps
    for number in range(VIDEOS):
        random, fake = np.random.default_rng(number // 2), number % 2 == 1
        person, donor, scene = Person.random(random), Person.random(random), Scene(random)
        frames = (scene.fake(person, donor, n) if fake else scene.real(person, n) for n in range(PICTURES))
        pixels = np.stack([resized(frame, stream.input.size) for frame in frames])
        add_crops(crops.file(str(number)), {stream.input: packed(pixels, crop_landmarks(pixels, stream.input.margin))})
        seen = (np.arange(2)[:, None] + np.arange(steps)) % PICTURES, np.zeros(2, int), np.arange(2)
        examples.append(Example(str(number), fake, "drawn", str(number // 2), "", *seen))
    return Examples(crops, examples, examples, twins={} if stream.cacheable else stream.recipe.twins)


def random_weights() -> Any:
    """A network's speed does not depend on them, nor whether two devices agree."""
    create = timm.create_model
    return patch.object(timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False}))
