"""Small results of all that is cached. After raising a version, record them: python -m tests.training.cached_results"""

import json
import sys
import tempfile
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
import timm
import torch

from reelgate.components.common.cache_versions import CACHES, cache_version
from reelgate.components.common.compute import CPU
from reelgate.components.common.files import digest
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.base import Stream
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.slices import slices
from reelgate.components.inference.predictor import Predictor
from reelgate.components.layers.trunks import Trunk, TrunkSpec
from reelgate.components.training import selection
from reelgate.components.training.jobs import encode as run_trunk
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video import copies
from reelgate.components.video.augmentation import Augmentation
from reelgate.components.video.clips import read_clips
from reelgate.components.video.drawing import Person, Scene
from reelgate.components.video.inputs import Input
from tests.helpers import TINY, encode, scored, talking, tiny

RECORD = Path(__file__).with_name("cached_results.json")
AUGMENT = {"zoom": 0.1, "mirror": 0.5, "colour": 0.5, "rescale": 0.3, "blur": 0.3, "recompress": 0.3, "wear": 0.3}
# How far another processor's rounding may move a number. That of pictures is in levels of 255.
TOLERANCES = {"clips": 0.05, "twins": 0.3, "metrics": 1e-6}
TOLERANCE = 5e-3


class Results:
    """A method for each cache. The videos are lossless, so that no encoder has a say in them."""

    def __init__(self, folder):
        self.folder, self.workspace = folder, WorkspaceDir(folder)

    def of(self, name):
        """Its key, and the numbers in its result."""
        with patch.object(torch.cpu, "_is_avx512_bf16_supported", lambda: False):  # which not every processor has
            if name in CACHES:
                return cache_version(name), numbers(getattr(self, name)())
            trainings = tiny(name)[1]
            return digest([t.key for t in trainings]), numbers([self.network(t.stream()) for t in trainings])

    def clips(self):
        shapes = [{}, {"kind": "flow"}, {"align": True, "sharpen": 0.5, "blur": 0.4, "pick": "most-changes"}]
        specs = [Input(**{"kind": "rgb", "interval": 2, "samples": 3, "size": 48, "margin": 1.3} | s) for s in shapes]
        clips = read_clips(self.workspace.video(self.videos[0].id), specs).clips
        return [[clip.record(), outline(clip.pixels)] for clip in clips.values()]

    def twins(self):
        spec = Input(kind="rgb", interval=2, samples=3, size=48, margin=1.3)
        clip = read_clips(self.workspace.video(self.videos[0].id), [spec]).clips[spec]
        with patch.object(copies, "reconstructed", np.flipud):  # the autoencoder's own output is the library's
            return [outline(copies.altered(clip, spec, f"ab.{k}").pixels) for k in ("worn", "blob", "blend", "patched")]

    def features(self):
        pixels = torch.tensor(np.stack(talking(0, 2))[:, 48:112, 48:112])
        specs = TrunkSpec.of("test_resnet", 8), TrunkSpec.transformer("test_vit", 64, "summary", (0.5, 1))
        torch.manual_seed(0)
        return [run_trunk(Trunk(spec, pretrained=False), pixels).flatten()[::13][:24] for spec in specs]

    def trials(self):
        """A codec turns a rounding into other artefacts, so augmented pictures are only compared, and roughly."""
        pictures, random = np.stack(talking(0, 1)), np.random.default_rng(0)
        augmented = [outline(Augmentation(**AUGMENT).apply(pictures, random))[0].mean(axis=(0, 1)) for _ in range(8)]
        return [[job.curve for job in self.trained[1].values()], np.array(augmented) / 100]

    def selection(self):
        return [[figures for _, figures in self.selected[0]], asdict(self.selected[1].scoring)]

    def scores(self):
        answers = (Predictor(self.selected[1], device=CPU).predict(self.workspace.video(v.id)) for v in self.videos[:2])
        return [answer["score"] for answer in answers]

    def metrics(self):
        random = np.random.default_rng(0)
        table = [row for name in "ab" for row in scored(random.beta(3, 2, 12), random.beta(2, 3, 12), name, name)]
        return [summarise(table), slices(table)]

    def network(self, stream: Stream):
        """The loss of a new network with random weights, and its outputs."""
        create = timm.create_model
        with patch.object(
            timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False})
        ):
            network = stream.blueprint.build(pretrained=False).train()
        torch.manual_seed(0)
        for weights in network.head.parameters():  # some start at zero, which would hide all else
            weights.data += 0.02 * torch.randn(weights.shape)
        pixels = torch.randint(256, (4 * stream.blueprint.steps, *[stream.input.size] * 2, 3), dtype=torch.uint8)
        features = network.arrange(network.trunk(pixels), 4)
        loss = stream.blueprint.loss(network.head, features, torch.tensor([0, 1, 0, 1]), torch.tensor(0.5))
        return [loss, network.eval().head(features).flatten()[:6]]

    @cached_property
    def videos(self):
        videos = []
        for number in range(5):
            random = np.random.default_rng(number)
            person, donor, scene = Person.random(random), Person.random(random), Scene(random)
            for label in ("real", "fake"):
                frames = [scene.real(person, n) if label == "real" else scene.fake(person, donor, n) for n in range(5)]
                name, split = f"{number}{len(videos):031}", "val" if number > 2 else "train"
                self.workspace.video(name).parent.mkdir(parents=True, exist_ok=True)
                lossless = {"prepare": lambda stream: setattr(stream, "pix_fmt", "bgr0"), "format": "matroska"}
                encode(self.workspace.video(name), frames, "ffv1", **lossless)
                videos.append(Video("d", name, name, label, group=str(number), split=split))
        return videos

    @cached_property
    def trained(self):
        recipe = {
            "epochs": 2,
            "draws": 4,
            "batch": 8,
            "pairs": True,
            "blobs": 0.2,
            "blend": 0.2,
            "augment": {"mirror": 0.5},
        }
        grid = tiny("durall", samples=2, interval=2, size=32, training=recipe | {"rate": [0.01, 0.03]})
        jobs = make_jobs(self.workspace, self.videos, grid[1], 0)
        for key, job in jobs.items():
            train(job, device=CPU)
            (self.folder / key).symlink_to(job.folder)
        return grid, jobs

    @cached_property
    def selected(self):
        (points, trainings), jobs = self.trained
        ranked = selection.rank(points, dict.fromkeys(jobs, "trained"), self.videos, self.folder)
        return ranked, selection.build(
            ranked[0][0], trainings, self.videos, self.folder, ClipCache(self.workspace), 0.1
        )[0]


def outline(pictures):
    """Each quarter's mean colour, and how much fine detail there is."""
    count, side = pictures.shape[:2]
    quarters = pictures.reshape(count, 2, side // 2, 2, side // 2, 3).mean(axis=(0, 2, 4))
    return [quarters, 10 * np.abs(np.diff(pictures.astype(float), axis=2)).mean()]


def numbers(value):
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, np.ndarray | torch.Tensor):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [number for part in value for number in numbers(part)]
    return [] if value is None or isinstance(value, str) else [round(float(value), 7)]


def agree(name, found, recorded):
    tolerance = TOLERANCES.get(name, TOLERANCE)
    return len(found) == len(recorded) and np.allclose(found, recorded, rtol=1e-3, atol=tolerance)


if __name__ == "__main__":
    torch.set_num_threads(1)
    record = json.loads(RECORD.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        results = Results(Path(scratch))
        for name in [*CACHES, *(name for name in TINY if name != "ensemble")]:
            key, found = results.of(name)
            if record.get(name, {}).get("key") != key:
                record[name] = {"key": key, "numbers": found}
            elif not agree(name, found, record[name]["numbers"]):
                sys.exit(f"The result of '{name}' has changed. Raise its version first.")
    RECORD.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(entry)}' for name, entry in record.items()) + "\n}\n")
