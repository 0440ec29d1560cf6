"""The contract that every detector meets, as tests that a plug-in's author can run. It needs pytest.

class TestStripes(DetectorContract):
    detector = "stripes"
"""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image

from reelgate.components.common.compute import best_device
from reelgate.components.common.files import file_hash
from reelgate.components.common.strict import merged
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import LABELS, Video
from reelgate.components.detectors.base import Preset
from reelgate.components.detectors.catalogue import find_detector
from reelgate.components.evaluation.explanation import write_explanation
from reelgate.components.evaluation.metrics import balanced_loss
from reelgate.components.evaluation.run_model import run_model
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training import selection
from reelgate.components.training.features import with_features
from reelgate.components.training.grid import Point, Training, expand
from reelgate.components.training.jobs import Job
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video.decode import open_source
from reelgate.demo.footage import write_pair

PAIRS, TRAINING_PAIRS = 12, 7
Grid = tuple[list[Point], list[Training]]
Data = tuple[WorkspaceDir, list[Video]]


class Trained(NamedTuple):
    jobs: dict[str, Job]
    figures: dict[str, Any]  # on the validation videos
    bundle: Bundle  # as it was built
    folder: Path  # where it is saved
    loaded: Predictor


def fit(
    workspace: WorkspaceDir, videos: Sequence[Video], grid: Grid, results: Path, features: bool = True
) -> tuple[dict[str, Job], dict[str, Any], Bundle]:
    """A sweep without Ray: its jobs, the best point's validation figures, and that point's model."""
    points, trainings = grid
    jobs = {key: replace(job, folder=results / key) for key, job in make_jobs(workspace, videos, trainings, 0).items()}
    for job in with_features(jobs, workspace.cache, 2**30 * features).values():
        train(job)
    statuses = {training.key: "trained" if training.key in jobs else "no data" for training in trainings}
    point, figures = selection.rank(points, statuses, videos, results)[0]
    return jobs, figures, selection.build(point, trainings, videos, results, ClipCache(workspace))[0]


class DetectorContract:
    detector: ClassVar[str]
    """Its name in the catalogue."""
    settings: ClassVar[Mapping[str, Any]] = {}
    """Changes to its `quick` preset that make it small enough to train in seconds."""

    @classmethod
    def grid(cls) -> Grid:
        detector = find_detector(cls.detector)
        return expand(detector, "quick", merged(detector.usual("quick"), cls.settings))

    @pytest.fixture(scope="class")
    @classmethod
    def data(cls, tmp_path_factory: pytest.TempPathFactory) -> Data:
        """Drawn faces and a fake of each, split into train and val."""
        workspace, videos = WorkspaceDir(folder := tmp_path_factory.mktemp("drawn")), []
        for number in range(PAIRS):
            write_pair(folder, number)
            split = "train" if number < TRAINING_PAIRS else "val"
            for label in LABELS:
                content_id = file_hash(file := folder / label / f"{number:03}.mp4")
                workspace.video(content_id).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, workspace.video(content_id))
                pair = dict.fromkeys(("keys", "group", "footage"), str(number))
                videos.append(Video("drawn", str(file), content_id, label, split=split, **pair))  # type: ignore[arg-type]
        return workspace, videos

    @pytest.fixture(scope="class")
    @classmethod
    def trained(cls, data: Data, tmp_path_factory: pytest.TempPathFactory) -> Trained:
        folder = tmp_path_factory.mktemp("contract")
        jobs, figures, bundle = fit(*data, cls.grid(), folder / "results")
        bundle.save(folder)
        return Trained(jobs, figures, bundle, folder, Predictor(Bundle.load(folder)))

    def test_it_learns(self, trained: Trained) -> None:
        for job in trained.jobs.values():
            assert job.curve[-1]["train_loss"] < job.curve[0]["train_loss"], f"its loss does not fall: {job.curve}"
        assert trained.figures["auc"] > 0.8, f"its validation AUC on drawn fakes is {trained.figures['auc']:.2f}"

    def test_once_saved_it_scores_as_the_sweep_said(self, data: Data, trained: Trained) -> None:
        val, predictor = [video for video in data[1] if video.split == "val"], trained.loaded
        found = run_model(predictor, [video.id for video in val], ClipCache(data[0]), Predictor.means)
        raw = np.array([max(float(predictor.scoring.raw(face)) for face in (own or {}).values()) for _, own in found])
        loss = balanced_loss(np.array([video.fake for video in val]), raw)
        np.testing.assert_allclose(loss, trained.figures["loss"], atol=5e-3, err_msg="some state is not saved")

    def test_a_file_gets_the_score_that_its_cached_crops_get(self, data: Data, trained: Trained) -> None:
        evaluated = ScoreCache(trained.folder, ClipCache(data[0])).scores(videos := data[1][:2])
        answers = [trained.loaded.predict(Path(video.path))["score"] for video in videos]
        np.testing.assert_allclose(answers, [row.score for row in evaluated], atol=1e-6)

    @torch.no_grad()
    def test_every_frame_counts_and_no_neighbour_in_the_batch(self, trained: Trained) -> None:
        random = torch.Generator().manual_seed(0)
        for name, network in trained.loaded.bundle.networks.items():
            size = trained.bundle.streams[name].input.size
            pixels = torch.randint(255, (3, network.steps, size, size, 3), generator=random).byte().to(best_device())
            alone = network(pixels[1:2])
            torch.testing.assert_close(network(pixels)[1:2], alone, atol=1e-3, rtol=1e-3)
            for step in range(network.steps):
                changed = pixels[1:2].clone()
                changed[0, step] //= 2
                assert not torch.equal(network(changed), alone), f"frame {step} has no effect on the {name} stream"

    def test_a_still_is_scored_unless_it_needs_motion(self, data: Data, trained: Trained, tmp_path: Path) -> None:
        ((_, frame),) = open_source(Path(data[1][0].path)).frames([0])
        Image.fromarray(frame).save(tmp_path / "still.png")
        answer = trained.loaded.predict(tmp_path / "still.png")
        if all(stream.needs_motion for stream in trained.bundle.streams.values()):
            assert (answer["verdict"], answer["score"], "needs motion" in answer["reason"]) == ("abstain", None, True)
        else:
            assert 0 <= answer["score"] <= 1, answer

    def test_it_can_be_explained(self, data: Data, trained: Trained) -> None:
        file, page = Path(next(video.path for video in data[1] if video.fake)), trained.folder / "page.html"
        assert write_explanation(page, trained.loaded, file) == trained.loaded.predict(file)
        self.check_explanation(page.read_text("utf-8"))

    def check_explanation(self, page: str) -> None:
        """Override it to ask for more, such as heat maps."""
        assert self.detector in page

    def test_a_step_keeps_all_its_tensors_on_the_networks_device(self) -> None:
        """The meta device stands in for a GPU: it refuses tensors from the CPU as one does."""
        for training in self.grid()[1]:
            stream, meta = training.stream(), torch.device("meta")
            network, size = stream.blueprint.build(pretrained=False).to(meta).eval(), stream.input.size
            pixels = torch.zeros(4 * network.steps, size, size, 3, dtype=torch.uint8, device=meta)
            with patch.object(torch, "autocast", lambda *_, **__: nullcontext()):  # which meta does not have
                features = network.arrange(network.trunk(pixels), 4)
                fake, progress = torch.zeros(4, dtype=torch.long, device=meta), torch.zeros((), device=meta)
                (loss := stream.blueprint.loss(network.head, features, fake, progress)).backward()
            assert (loss.device, loss.shape) == (meta, ()), "its loss is not one number on the network's device"

    @pytest.mark.parametrize("preset", ["quick", "paper"])
    def test_each_preset_builds(self, preset: Preset) -> None:
        stream = expand(find_detector(self.detector), preset, {})[1][0].stream()
        network = stream.blueprint.build(pretrained=False).eval()
        with torch.no_grad():
            outputs = network(torch.zeros(1, min(network.steps, 2), stream.input.size, stream.input.size, 3))
        assert (outputs.dim(), *outputs.shape[:2]) == (3, 1, 2), f"{outputs.shape} is not (batch, 2, components)"
        assert outputs.isfinite().all(), "its output for a black picture is not a number"
