from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.training.features import make_room
from reelgate.components.training.sweep import make_jobs, run_sweep, to_stop_early
from tests.helpers import tiny_grid, touch


def test_a_sweep_on_ray_reports_a_failed_trial_and_never_trains_twice(small, tmp_path):
    workspace, videos = small
    _, trainings = tiny_grid(routing_iterations=[2, 3])
    jobs = make_jobs(workspace, videos, trainings, 1)
    broken = jobs[trainings[0].key].folder
    broken.mkdir(parents=True)
    torch.save({}, broken / "checkpoint.pt")
    with pytest.raises(ReelgateError, match="(?s)1 of 4 trainings failed.*spatial routing_iterations=2: .*Error"):
        run_sweep(workspace, videos, trainings, 1, SweepSettings(), tmp_path)
    assert len(list((workspace.reports / "tensorboard").glob("*/events.*"))) >= 3

    # Asking for more cores than there are would fail, had anything to be trained.
    impossible = SweepSettings(cpus_per_trial=10_000)
    trials = run_sweep(workspace, videos, trainings[1:], 1, impossible, tmp_path)
    assert [trial.status for trial in trials] == ["trained"] * 3
    with pytest.raises(ReelgateError, match="A trial needs 10000 CPUs and . GPUs on one node"):
        run_sweep(workspace, videos, trainings, 1, impossible, tmp_path)


def test_only_trials_clearly_behind_their_own_stream_are_stopped():
    _, trainings = tiny_grid(routing_iterations=[1, 2, 3])
    spatial = [t for t in trainings if t.stream_name == "spatial"]
    reached = {spatial[0].key: [0.9, 0.6], spatial[1].key: [0.85, 0.8], spatial[2].key: [0.6, 0.7, 0.99]}

    def stopped(videos):
        examples = SimpleNamespace(val=[SimpleNamespace(fake=n % 2) for n in range(videos)])
        jobs = {
            t.key: SimpleNamespace(examples=examples, curve=[{"val_auc": a} for a in reached.get(t.key, [0.6])])
            for t in trainings
        }
        return [to_stop_early(order, jobs, dict.fromkeys(jobs, 2)) for order in (trainings, trainings[::-1])]

    assert stopped(100) == [{spatial[2].key}] * 2
    assert stopped(12) == [set()] * 2  # too few videos to be sure


def test_a_change_of_label_is_another_training(small):
    workspace, videos = small
    _, trainings = tiny_grid()
    changed = [replace(videos[0], label="real"), *videos[1:]]
    folders = [{job.folder for job in make_jobs(workspace, v, trainings, 0).values()} for v in (videos, changed)]
    assert folders[0].isdisjoint(folders[1])


def test_old_features_make_room(tmp_path):
    touch(tmp_path, "used/a", "old/a")
    make_room(tmp_path, [tmp_path / "used"], spare=100)
    assert (tmp_path / "old").exists()
    make_room(tmp_path, [tmp_path / "used"], spare=1)
    assert [path.name for path in tmp_path.iterdir()] == ["used"]
