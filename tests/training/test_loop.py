"""The loop and what is built on it, without Ray, so that these run on a bare GPU machine too."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.common import load
from reelgate.components.common.compute import best_device
from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.evaluation.scores import run_model, score_videos
from reelgate.components.inference.bundle import CARD, Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training import selection
from reelgate.components.training.features import with_features
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from tests.helpers import all_frames, tiny_grid


@pytest.fixture(scope="module")
def trained(small, tmp_path_factory):
    workspace, videos = small
    points, trainings = tiny_grid(fusion_weight=[0.3, 0.8])
    results = tmp_path_factory.mktemp("results")
    jobs = {key: replace(job, folder=results / key) for key, job in make_jobs(workspace, videos, trainings, 0).items()}
    for job in jobs.values():
        train(job)
    point, figures = selection.rank(points, dict.fromkeys(jobs, "trained"), videos, results)[0]
    return jobs, figures, selection.build(point, trainings, videos, results, ClipCache(workspace))


def test_it_learns(trained):
    jobs, figures, _ = trained
    assert figures["auc"] > 0.95
    assert all(job.curve[-1]["train_loss"] < job.curve[0]["train_loss"] for job in jobs.values())


def test_stopping_and_resuming_changes_nothing(trained, tmp_path):
    whole = next(iter(trained[0].values()))
    job = replace(whole, folder=tmp_path)
    train(job, until=1)
    assert len(job.curve) == 1
    train(job)
    assert job.curve == whole.curve


@pytest.mark.skipif(best_device().type != "cpu", reason="features are stored only for training on the CPU")
def test_stored_features_change_nothing_but_rounding(trained, tmp_path):
    whole = next(iter(trained[0].values()))
    assert with_features({"a": whole}, tmp_path, budget=1000)["a"].features is None
    job = with_features({"a": replace(whole, folder=tmp_path / "job")}, tmp_path, budget=2**30)["a"]
    assert job.features
    train(job)
    assert job.curve[-1]["val_loss"] == pytest.approx(whole.curve[-1]["val_loss"], abs=0.01)


def test_the_sweeps_score_for_a_point_is_the_built_models_score(small, trained):
    workspace, videos = small
    _, figures, bundle = trained
    predictor, val = Predictor(bundle), [video for video in videos if video.split == "val"]
    found = run_model(predictor, val, ClipCache(workspace), predictor.means)
    raw = np.array([max(map(predictor.raw_score, faces.values())) for faces in found])
    fake = np.array([video.fake for video in val])
    assert figures == pytest.approx({"auc": auc(fake, raw), "loss": balanced_loss(fake, raw)}, abs=2e-3)


def test_a_saved_bundle_scores_a_file_as_evaluation_scored_it(small, trained, tmp_path):
    workspace, videos = small
    trained[2].save(tmp_path)
    evaluated = score_videos(Predictor(trained[2]), videos[:4], ClipCache(workspace))
    answers = Predictor(Bundle.load(tmp_path)).predict_all([video.path for video in videos[:4]])
    assert [answer["score"] for answer in answers] == pytest.approx([row.score for row in evaluated], abs=1e-6)

    (tmp_path / CARD).write_text(json.dumps(json.loads((tmp_path / CARD).read_text()) | {"format": 99}))
    with pytest.raises(ReelgateError, match="Upgrade reelgate"):
        Bundle.load(tmp_path)


@torch.no_grad()
def test_a_picture_scores_alone_as_in_a_batch(trained):
    pixels = torch.randint(255, (5, 64, 64, 3), dtype=torch.uint8, device=best_device())
    for network in trained[2].networks.values():
        torch.testing.assert_close(network(pixels)[2:3], network(pixels[2:3]), atol=1e-3, rtol=0)


def test_stills_train_the_spatial_stream_alone(drawn, tmp_path):
    for path in drawn.glob("*/*.mp4"):
        (folder := tmp_path / "stills" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(all_frames(path)[0]).save(folder / f"{path.stem}.png")
    workspace, videos = load(tmp_path / "ws", tmp_path / "stills")
    videos = [video for video in videos if video.split != "test"]
    points, trainings = tiny_grid()
    ((key, job),) = make_jobs(workspace, videos, trainings, 0).items()
    train(replace(job, folder=tmp_path / key))
    statuses = {training.key: "no data" for training in trainings} | {key: "trained"}
    best = selection.rank(points, statuses, videos, tmp_path)[0][0]
    bundle = selection.build(best, trainings, videos, tmp_path, ClipCache(workspace))
    assert Predictor(bundle).predict(drawn / "fake/000.mp4")["faces"][0]["streams"] == ["spatial"]
