import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file
from timm.models._hub import save_for_hf

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json, write_json
from reelgate.components.common.parallel import cores
from reelgate.components.common.strict import merged
from reelgate.components.common.workspace import CARD
from reelgate.components.settings.params import ParamsFile
from reelgate.components.training.features import make_room
from reelgate.components.training.jobs import LEARNED
from reelgate.components.training.loop import train
from reelgate.components.training.search_space import SearchSpace
from reelgate.components.training.sweep import SEARCHED, make_jobs, run_sweep, to_stop_early
from reelgate.flows.stages import STAGES
from tests.helpers import TINY, tiny, tiny_grid, touch
from tests.support.toy import draw_pairs, toy_workspace


@pytest.fixture(scope="module")
def local_ray():
    with connected(None):
        yield


def test_a_sweep_on_ray_reports_a_failed_trial_and_never_trains_twice(local_ray, small, tmp_path):
    workspace, videos = small
    _, trainings = tiny("durall", training={"weight_decay": [0.01, 0.1, 0.2, 0.3]})
    jobs = make_jobs(workspace, videos, trainings, 1)
    broken = jobs[trainings[0].key].folder
    broken.mkdir(parents=True)
    torch.save({}, broken / "checkpoint.pt")
    with pytest.raises(ReelgateError, match="(?s)1 of 4 trainings failed.*durall training.weight_decay=0.01: .*Error"):
        run_sweep(workspace, videos, trainings, 1, SweepSettings(), tmp_path)
    assert len(list((workspace.reports / "tensorboard").glob("*/events.*"))) >= 3

    # Asking for more cores than there are would fail, had anything to be trained.
    impossible = SweepSettings(cpus_per_trial=10_000)
    trials = run_sweep(workspace, videos, trainings[1:], 1, impossible, tmp_path)
    assert [trial.status for trial in trials] == ["trained"] * 3
    with pytest.raises(ReelgateError, match="A trial needs 10000 CPUs and . GPUs on one node"):
        run_sweep(workspace, videos, trainings, 1, impossible, tmp_path)


def test_a_search_keeps_its_budget_stops_weak_trials_and_goes_on_as_it_would_have(local_ray, small, tmp_path):
    # Most of this range learns nothing, and the interval is a list beside it.
    changes = {"interval": [5, 3], "training": {"rate": {"min": 1e-8, "max": 0.1, "log": True}, "weight_decay": 0}}
    space = SearchSpace("durall", "quick", merged(TINY["durall"], changes))

    def search(trials, **more):
        settings = SweepSettings(search="optuna", trials=trials, concurrent_trials=1, **more)
        return run_sweep(*small, space.corner_trainings, 2, settings, tmp_path, spaces=[space])

    first = search(7)
    assert len({trial.key for trial in first}) == 7
    assert {len(trial.curve) for trial in first if trial.status == "trained"} == {4}
    stopped = [place for place, trial in enumerate(first) if trial.status == "stopped"]
    assert stopped
    for place in stopped:  # by ASHA's rule
        epoch = len(first[place].curve) - 1
        earlier = [trial.curve[epoch]["val_auc"] for trial in first[:place] if len(trial.curve) > epoch]
        assert (epoch in (0, 1), first[place].curve[epoch]["val_auc"] < np.median(earlier)) == (True, True)
    points = read_json(tmp_path / SEARCHED)["points"]
    assert {point["trainings"]["faces"] for point in points} == {t.key for t in first if t.status == "trained"}
    assert all(1e-8 <= point["settings"]["training"]["rate"] == point["values"]["training.rate"] for point in points)
    assert search(7, cpus_per_trial=10_000) == first  # which would fail, had anything to be trained

    # As if it had been killed in its sixth trial. Optuna steers the seventh by the results before it.
    (file,) = small[0].cache.glob("trials/*.json")
    draws = read_json(file)
    write_json(file, draws | {"trials": [*draws["trials"][:5], draws["trials"][5] | {"epochs": None}]})
    shutil.rmtree(file.parent / first[5].folder)
    assert search(7) == first


def test_the_pipeline_searches_each_stream_and_scores_a_range_of_weights_without_training(local_ray, tmp_path):
    workspace = toy_workspace(tmp_path / "ws", draw_pairs(tmp_path / "footage", range(15)))
    ranges = {"fusion_weight": {"min": 0, "max": 1}, "routing_iterations": {"min": 1, "max": 4}}
    own = merged(TINY["icapsnet-tsf"], {"samples": 2, "size": 48, "training": {"epochs": 1, "draws": 2}} | ranges)
    file = ParamsFile(workspace.params)
    file.assign(["detectors=icapsnet-tsf", "sweep={search: random, trials: 2, concurrent_trials: 1}"])
    file.set("settings", {"icapsnet-tsf": own})
    file.save()
    for stage in STAGES.values():
        stage(workspace)
    trials, ranking = (read_json(workspace.pipeline / name) for name in ("sweep/trials.json", "ranking.json"))
    assert [trial["stream"] for trial in trials] == ["spatial", "spatial", "temporal"]  # they share the setting
    assert sorted(point["values"]["fusion_weight"] for point in ranking) == pytest.approx(np.linspace(0, 1, 11))
    chosen = read_json(workspace.pipeline / "model" / CARD)["settings"]
    assert chosen.items() > ranking[0]["values"].items()
    assert f"routing_iterations={chosen['routing_iterations']}" in (workspace.pipeline / "report.html").read_text()


@pytest.mark.skipif(cores() < 2, reason="two workers need two cores")
def test_two_workers_learn_the_weights_of_one_with_twice_the_batch(local_ray, small, tmp_path):
    torch.manual_seed(0)
    (trunk := tmp_path / "trunk").mkdir()
    save_for_hf(timm.create_model("test_vit"), trunk, safe_serialization=True)
    recipe = {"epochs": 2, "draws": 2, "batch": 8, "rate": 1e-3, "blobs": 0.3, "keep": "last"}
    trainings = tiny("vit-lora", trunk=str(trunk), size=64, training=recipe)[1]
    (trial,) = run_sweep(*small, trainings, 0, SweepSettings(workers_per_trial=2, gpus_per_trial=0), tmp_path)

    job = replace(make_jobs(*small, trainings, 0)[trial.key], folder=tmp_path / "alone")
    train(job, device=CPU)
    start = job.stream.blueprint.build(pretrained=True).learned()
    two, one = (load_file(folder / LEARNED) for folder in (tmp_path / trial.key, job.folder))
    apart, moved = (sum((one[name] - other[name]).square().sum() for name in one).sqrt() for other in (two, start))
    assert apart < 0.1 * moved  # bfloat16 rounds a sum of gradients otherwise than its halves
    assert trial.curve == [pytest.approx(point, abs=2e-3) for point in job.curve]


def test_a_batch_that_the_workers_cannot_share_is_refused(small, tmp_path):
    with pytest.raises(ReelgateError, match="multiple of 6"):
        run_sweep(*small, tiny("durall")[1], 0, SweepSettings(workers_per_trial=3), tmp_path)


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
