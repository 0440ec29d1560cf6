"""A retrain as a team would run it: a Prefect worker, two Ray nodes that cannot see the workspace, and S3."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
import torch

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.registry.registry import Registry
from tests.helpers import reelgate, reelgate_json
from tests.support import servers as parts
from tests.support.servers import RayCluster, Server, served, wait_for
from tests.support.toy import draw_pairs, toy_workspace, variant

pytestmark = pytest.mark.skipif(
    not (shutil.which("rclone") and parts.postgres_programs()), reason="needs rclone 1.65 or later, and Postgres"
)
PREFECT = [sys.executable, "-m", "prefect"]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    workspace = toy_workspace(folder / "ws", draw_pairs(folder / "footage", range(25)), two_trials=True)
    alone = shutil.copytree(workspace.root, folder / "alone", symlinks=True)
    with ExitStack() as stack:
        s3 = stack.enter_context(parts.s3_server(folder))
        prefect = stack.enter_context(parts.prefect_server(folder, stack.enter_context(parts.postgres(folder))))
        cluster = stack.enter_context(RayCluster(hidden=workspace.root))
        nodes = {"cpu": cluster.add_node("cpu"), "gpu": cluster.add_node("gpu", gpus=1)}
        variables = cluster.variables | {"PREFECT_API_URL": f"{prefect.url}/api", "AWS_ENDPOINT_URL": s3.url}

        # Only settings change.
        Dvc(workspace).run("remote", "add", "--default", "shared", "s3://bucket/team")
        more = f"sweep: {{address: '{cluster.address}', gpus_per_trial: 0}}\n"
        more += "schedule: {work_pool: gpu, reevaluate: off}\n"
        workspace.params.write_text(workspace.params.read_text() + more)

        worker = [*PREFECT, "worker", "start", "--pool", "gpu", "--type", "process"]
        quick = {"PREFECT_WORKER_QUERY_SECONDS": "2"}
        with (
            Server(worker, None, folder / "worker.log", env=os.environ | variables | quick, cwd=folder),
            httpx.Client(base_url=f"{prefect.url}/api", timeout=60, trust_env=False) as api,
        ):
            wait_for(lambda: api.get("/work_pools/gpu").is_success, pause=1)
            reelgate("-C", workspace.root, "schedule", **variables)
            (deployment,) = (d for d in api.post("/deployments/filter").json() if d["entrypoint"].endswith(".retrain"))
            run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).json()
            seen = watch_nodes(nodes, lambda: api.get(f"/flow_runs/{run['id']}").json()["state"])
        yield SimpleNamespace(**locals())


def watch_nodes(nodes, state):
    """The kinds of work that each node's folder held until the run ended."""
    seen, ended = {name: set() for name in nodes}, threading.Event()

    def look():
        while not ended.wait(0.03):
            for name, folder in nodes.items():
                for _, inner, _ in os.walk(folder):
                    seen[name] |= {"videos", "clips", "trial"} & set(inner)

    threading.Thread(target=look, daemon=True).start()
    last = wait_for(lambda: (found := state())["type"] in ("COMPLETED", "FAILED", "CRASHED") and found, 1200, pause=2)
    ended.set()
    assert last["type"] == "COMPLETED", last["message"]
    return seen


def test_both_nodes_extract_and_the_trials_run_on_them(team):
    assert all(seen >= {"videos", "clips"} for seen in team.seen.values())
    assert "trial" in set().union(*team.seen.values())
    assert not [path for node in team.nodes.values() for path in node.rglob("*") if path.is_file()]
    assert {path.name for path in (team.folder / "s3/bucket/team/reelgate").iterdir()} >= {"clips", "trials"}


def test_the_model_and_its_scores_are_those_of_a_local_run(team):
    Dvc(WorkspaceDir.open(team.alone)).run("repro", "evaluate")
    stored = Registry(team.workspace).folder(Registry(team.workspace).resolve("production"))
    for name in ("model/weights.safetensors", "model/model.json", "model/validation.csv", "scores.csv"):
        assert (team.alone / "pipeline" / name).read_bytes() == (stored / name.split("/")[-1]).read_bytes(), name


def test_a_colleague_and_a_replica_get_the_same_scores(team, tmp_path):
    clip, keys = team.folder / "footage/fake/swap/000.mp4", parts.KEYS | {"AWS_ENDPOINT_URL": team.s3.url}
    subprocess.run(["git", "clone", "--quiet", team.workspace.root, tmp_path / "clone"], check=True)
    assert "reelgate pull" in reelgate("-C", tmp_path / "clone", "predict", clip, status=1).stderr
    reelgate("-C", tmp_path / "clone", "pull", **keys)
    theirs = reelgate_json("-C", tmp_path / "clone", "predict", clip)
    assert len(list((tmp_path / "clone/data/videos").glob("*/*"))) == 50

    following = ["-C", tmp_path, "serve", "--follow", "s3://bucket/team"]
    with served(*following, **keys, REELGATE_HOME=str(tmp_path / "replica")) as (url, _):
        answer = httpx.post(f"{url}/predict", files={"file": clip.read_bytes()}, timeout=60, trust_env=False).json()
        assert answer["score"] == theirs["score"]
        (replica,) = reelgate_json("-C", team.workspace.root, "status", **keys)["services"]
        assert replica["model"] == "v1"

        reelgate(
            "-C",
            team.workspace.root,
            "promote",
            variant(team.workspace, threshold=0.9),
            "--force",
            "--reason=a",
            **keys,
        )
        wait_for(lambda: httpx.get(url, trust_env=False).json()["model"] == "v2")
    (log,) = (team.folder / "s3").glob("bucket/team/reelgate/registries/*/traffic/*")
    assert json.loads(log.read_text())["score"] == theirs["score"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="the node's GPU has to be one that it lacks")
def test_a_gpu_that_cannot_be_used_is_an_error_in_a_trial_and_in_doctor(team):
    params = team.workspace.params
    params.write_text(params.read_text().replace(", gpus_per_trial: 0", "") + "seed: 1\n")
    checks = reelgate_json("-C", team.workspace.root, "doctor", status=1, **team.variables)["checks"]
    assert "has a GPU that PyTorch" in next(check["found"] for check in checks if check["name"] == "ray")
    with pytest.raises(ReelgateError, match="'dvc repro sweep' failed"):
        Dvc(team.workspace).run("repro", "sweep", **team.variables)
    assert "has a GPU that PyTorch" in team.workspace.log.read_text()


def test_doctor_finds_a_request_that_no_node_can_meet(team):
    params = team.workspace.params
    params.write_text(
        params.read_text().replace(", gpus_per_trial: 0", "").replace("sweep: {", "sweep: {cpus_per_trial: 2, ")
    )
    checks = {
        c["name"]: c for c in reelgate_json("-C", team.workspace.root, "doctor", status=1, **team.variables)["checks"]
    }
    assert [checks[name]["status"] for name in ("codecs", "weights", "remote", "prefect", "ray")] == ["ok"] * 4 + [
        "problem"
    ]
    assert "needs 2 CPUs and 1 GPUs on one node" in checks["ray"]["found"]
    assert "Lower it" in checks["ray"]["fix"]


def test_a_purge_reaches_the_clips_in_the_remote(team):
    content_id = Store(team.workspace).current()[0].id
    assert list((team.folder / "s3").rglob(f"{content_id}.safetensors"))
    reelgate("-C", team.workspace.root, "data", "purge", content_id, "--yes", **team.variables)
    assert not list((team.folder / "s3").rglob(f"{content_id}*"))
