"""What every detector in the catalogue promises."""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image

from reelgate.components.common.compute import best_device
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.evaluation.explanation import write_explanation
from reelgate.components.evaluation.metrics import balanced_loss
from reelgate.components.evaluation.run_model import run_model
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training.grid import expand
from reelgate.serving.pool import Asked, Pool
from tests.helpers import all_frames, fit, tiny


@pytest.fixture(scope="module", params=CATALOGUE)
def trained(request, small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    jobs, figures, bundle = fit(*small, tiny(request.param), folder / "results")
    bundle.save(folder)
    return jobs, figures, bundle, Predictor(Bundle.load(folder))


def test_it_learns(trained):
    jobs, figures, *_ = trained
    assert all(job.curve[-1]["train_loss"] < job.curve[0]["train_loss"] for job in jobs.values())
    assert figures["auc"] > 0.8


def test_the_built_model_scores_as_the_sweep_said(small, trained):
    workspace, videos = small
    _, figures, _, predictor = trained
    val = [video for video in videos if video.split == "val"]
    found = run_model(predictor, [video.id for video in val], ClipCache(workspace), Predictor.means)
    raw = np.array([max(map(predictor.scoring.raw, faces.values())) for _, faces in found])
    assert balanced_loss(np.array([video.fake for video in val]), raw) == pytest.approx(figures["loss"], abs=5e-3)


def test_once_saved_it_gives_a_file_one_score_in_evaluation_prediction_and_service(small, trained, tmp_path):
    workspace, videos = small
    *_, bundle, loaded = trained
    bundle.save(tmp_path)
    evaluated = ScoreCache(tmp_path, ClipCache(workspace)).scores(videos[:2])
    answers = [loaded.predict(Path(video.path)) for video in videos[:2]]
    assert [answer["score"] for answer in answers] == pytest.approx([row.score for row in evaluated], abs=1e-6)
    pool = Pool(tmp_path, "", 1, tmp_path)
    served, _ = pool.score(Path(videos[0].path), videos[0].path, Asked(explain=True), seconds=600)
    pool.retire()
    assert len(json.loads(json.dumps(served.pop("explained"), allow_nan=False))) == len(served["faces"])
    assert served.items() > answers[0].items()


@torch.no_grad()
def test_every_frame_counts_and_no_neighbour_in_the_batch(trained):
    bundle, random = trained[2], torch.Generator().manual_seed(0)
    for name, network in bundle.networks.items():
        size = bundle.streams[name].input.size
        pixels = torch.randint(255, (3, network.steps, size, size, 3), generator=random).byte().to(best_device())
        alone = network(pixels[1:2])
        torch.testing.assert_close(network(pixels)[1:2], alone, atol=1e-3, rtol=1e-3)
        for step in range(network.steps):
            changed = pixels[1:2].clone()
            changed[0, step] //= 2
            assert not torch.equal(network(changed), alone)


def test_a_still_is_scored_unless_it_needs_motion(trained, drawn, tmp_path):
    predictor = trained[3]
    Image.fromarray(all_frames(drawn / "real/000.mp4")[0]).save(tmp_path / "still.png")
    answer = predictor.predict(tmp_path / "still.png")
    if all(stream.needs_motion for stream in predictor.bundle.streams.values()):
        assert (answer["verdict"], answer["score"]) == ("abstain", None)
        assert "needs motion" in answer["reason"]
    else:
        assert 0 <= answer["score"] <= 1


def test_it_can_be_explained(trained, drawn, tmp_path):
    predictor, file = trained[3], drawn / "fake/000.mp4"
    assert write_explanation(tmp_path / "page.html", predictor, file) == predictor.predict(file)
    page, detector = (tmp_path / "page.html").read_text(), predictor.bundle.detector
    assert ('alt="Grad-CAM at' in page) == (detector != "durall")
    assert ("Guided gradient" in page) == (detector in ("lora-tsf", "icapsnet-tsf", "capsule", "capsule-lstm"))
    assert ("Routing weight" in page) == (detector in ("lora-tsf", "icapsnet-tsf", "capsule", "sae-glstm-capsule"))


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_step_keeps_all_its_tensors_on_the_networks_device(name):
    """The meta device stands in for a GPU: it refuses tensors from the CPU as one does."""
    for training in tiny(name)[1]:
        stream, meta = training.stream(), torch.device("meta")
        network = stream.blueprint.build(pretrained=False).to(meta).eval()
        pixels = torch.zeros(4 * network.steps, stream.input.size, stream.input.size, 3, dtype=torch.uint8, device=meta)
        with patch.object(torch, "autocast", lambda *_, **__: nullcontext()):  # which meta does not have
            features = network.arrange(network.trunk(pixels), 4)
            fake, progress = torch.zeros(4, dtype=torch.long, device=meta), torch.zeros((), device=meta)
            (loss := stream.blueprint.loss(network.head, features, fake, progress)).backward()
        assert (loss.device, loss.shape) == (meta, ())


@pytest.mark.parametrize("preset", ["quick", "paper"])
@pytest.mark.parametrize("name", CATALOGUE)
def test_each_preset_builds_and_has_a_search_space(name, preset):
    points, trainings = expand(CATALOGUE[name], preset, {})
    assert len(points) > 1 or name == "ensemble"  # which searches its weights
    stream = trainings[0].stream()
    network = stream.blueprint.build(pretrained=False).eval()
    with torch.no_grad():
        outputs = network(torch.zeros(1, min(network.steps, 2), stream.input.size, stream.input.size, 3))
    assert outputs.shape[:2] == (1, 2)
    assert outputs.isfinite().all()
