import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.training.features import make_room
from reelgate.components.training.ray_cluster import connected, private_environment
from reelgate.components.training.settings import SweepSettings
from reelgate.components.training.sweep import hopeless, make_jobs, run_sweep
from tests.helpers import tiny_grid, touch


def test_a_sweep_on_ray_reports_a_failed_trial_and_never_trains_twice(small, tmp_path):
    workspace, videos = small
    _, trainings = tiny_grid(routing_iterations=[2, 3])
    jobs = make_jobs(workspace, videos, trainings, 1)
    broken = jobs[trainings[0].key].folder
    touch(broken, "checkpoint.pt")
    with pytest.raises(ReelgateError, match="(?s)1 of 4 trainings failed.*spatial routing_iterations=2: .*Error"):
        run_sweep(workspace, videos, trainings, 1, SweepSettings(), tmp_path)
    assert len(list((workspace.reports / "tensorboard").glob("*/events.*"))) >= 3

    # Asking for more cores than there are would fail, had anything to be trained.
    impossible = SweepSettings(cpus_per_trial=10_000)
    trials = run_sweep(workspace, videos, trainings[1:], 1, impossible, tmp_path)
    assert [trial.status for trial in trials] == ["trained"] * 3
    with pytest.raises(ReelgateError, match="sweep.cpus_per_trial is 10000"):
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
        return [hopeless(order, jobs, dict.fromkeys(jobs, 2)) for order in (trainings, trainings[::-1])]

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


CLUSTER = """
import sys
from ray.cluster_utils import Cluster

small = {"object_store_memory": 100 * 2**20}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
try:
    cluster.add_node(num_cpus=2, num_gpus=1, **small)
    print("address", cluster.address, flush=True)
    sys.stdin.read()
finally:
    cluster.shutdown()
"""


def test_on_a_cluster_each_trial_takes_a_gpu(small, tmp_path):
    """The second node claims a GPU. It need not have one for Ray to place the trials there."""
    workspace, videos = small
    _, trainings = tiny_grid(training={"epochs": 1})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home,
        patch.dict(os.environ, private_environment(Path(home)), RAY_TMPDIR=home),
        subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster,
    ):
        settings = SweepSettings(address=next(line for line in cluster.stdout if line.startswith("address")).split()[1])
        with connected(settings.address):
            from reelgate.components.training.ray_tune import resources

            assert resources(settings) == {"CPU": 1, "GPU": 1}
        trials = run_sweep(workspace, videos, trainings, 2, settings, tmp_path)
    assert [trial.status for trial in trials] == ["trained", "trained"]
