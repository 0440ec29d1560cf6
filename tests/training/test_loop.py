"""The loop and what is built on it, without Ray, so that these run on a bare GPU machine too."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU, best_device, one_thread
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import CARD
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training.batches import Batches, Step
from reelgate.components.training.features import with_features
from reelgate.components.training.jobs import LEARNED, Worker
from reelgate.components.training.loader import LEAST_CORES, Loader
from reelgate.components.training.loop import train
from reelgate.components.training.sampler import Sampler
from reelgate.components.training.sweep import make_jobs, run_sweep
from reelgate.testing import fit
from tests.helpers import all_frames, tiny, tiny_grid
from tests.support.unversioned import load


def same(curve):
    """A GPU adds up the losses that it reports in any order."""
    return curve if best_device().type == "cpu" else [pytest.approx(point, rel=1e-5) for point in curve]


@pytest.fixture(scope="module")
def trained(small, tmp_path_factory):
    return fit(*small, tiny_grid(), tmp_path_factory.mktemp("results"), features=False)


def test_stopping_and_resuming_changes_nothing(trained, tmp_path):
    whole = next(iter(trained[0].values()))
    job = replace(whole, folder=tmp_path)
    train(job, until=1)
    assert len(job.curve) == 1
    train(job)
    assert job.curve == same(whole.curve)


@pytest.mark.skipif(best_device().type != "cpu", reason="features are stored only for training on the CPU")
def test_stored_features_change_nothing_but_rounding(trained, tmp_path):
    whole = next(iter(trained[0].values()))
    assert with_features({"a": whole}, tmp_path, budget=1000)["a"].features is None
    job = with_features({"a": replace(whole, folder=tmp_path / "job")}, tmp_path, budget=2**30)["a"]
    assert job.features
    train(job)
    assert job.curve[-1]["val_loss"] == pytest.approx(whole.curve[-1]["val_loss"], abs=0.01)


def test_a_capsule_network_trains_on_real_videos_alone_and_resumes_with_the_same_blends(small, tmp_path):
    workspace, videos = small
    reals = [video for video in videos if not video.fake]
    grid = tiny_grid(training={"epochs": 2, "blend": 0.5, "augment": {"recompress": 0.5}})
    jobs, _, bundle = fit(workspace, reals, grid, tmp_path)
    assert (list(bundle.streams), bundle.methods) == (["spatial"], [])
    (whole,) = jobs.values()
    stand_in = next(example for example in whole.examples.val if example.fake)
    blended, real = (whole.examples.crops.read(name) for name in (stand_in.id, f"{stand_in.id[:32]}.worn"))
    assert (blended != real).any(axis=(1, 2, 3)).all()
    job = replace(whole, folder=tmp_path / "again")
    train(job, until=1)
    train(job)
    assert job.curve == same(whole.curve)


def test_averaged_weights_are_the_mean_over_the_second_half_and_survive_a_stop(small, tmp_path, monkeypatch):
    grid = tiny("durall", training={"epochs": 4, "keep": "average"})
    (job,) = make_jobs(*small, grid[1], 0).values()
    seen, step = [], torch.optim.AdamW.step

    def watched(optimiser):
        step(optimiser)
        seen.append(optimiser.param_groups[0]["params"][-1].detach().clone())

    monkeypatch.setattr(torch.optim.AdamW, "step", watched)
    train(job := replace(job, folder=tmp_path), until=3)
    train(job)
    kept = next(value for name, value in load_file(tmp_path / LEARNED).items() if name.endswith("bias"))
    torch.testing.assert_close(kept, torch.stack(seen[len(seen) // 2 :]).mean(dim=0).cpu())


def test_loader_processes_make_the_batches_that_the_training_would_make_itself(small):
    (job,) = make_jobs(*small, tiny("self-blend", training={"draws": 4})[1], 0).values()
    epoch = Sampler(job.examples, job.stream).epoch(np.random.default_rng(0))
    steps = [Step(number, list(enumerate(pairs))) for number, pairs in enumerate(epoch)]
    here, there = (Loader(Batches(job.source, job.stream, 0), CPU, cores) for cores in (1, LEAST_CORES))
    for part in (steps, steps[1:]):
        assert torch.equal(torch.stack(list(here(part))), torch.stack(list(there(part))))


def test_a_network_keeps_to_the_cores_that_are_granted(trained, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    with one_thread():  # which puts the number back
        torch.set_num_threads(2)
        Worker(next(iter(trained[0].values())))
        assert torch.get_num_threads() == 1


def test_a_bundle_from_a_later_release_is_refused(trained, tmp_path):
    trained[2].save(tmp_path)
    (tmp_path / CARD).write_text(json.dumps(json.loads((tmp_path / CARD).read_text()) | {"format": 99}))
    with pytest.raises(ReelgateError, match="Upgrade reelgate"):
        Bundle.load(tmp_path)


def test_stills_train_the_spatial_stream_alone(drawn, tmp_path):
    for path in drawn.glob("*/*.mp4"):
        (folder := tmp_path / "stills" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(all_frames(path)[0]).save(folder / f"{path.stem}.png")
    workspace, videos = load(tmp_path / "ws", tmp_path / "stills")
    videos = [video for video in videos if video.split != "test"]
    bundle = fit(workspace, videos, tiny_grid(), tmp_path)[2]
    assert Predictor(bundle).predict(drawn / "fake/000.mp4")["faces"][0]["streams"] == ["spatial"]
    with pytest.raises(ReelgateError, match="crnn needs motion"):
        run_sweep(workspace, videos, tiny("crnn")[1], 0, SweepSettings(), tmp_path)
