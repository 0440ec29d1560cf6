"""A detector from a workspace's file, trained on a Ray node and served from a Bento. Neither can see that file."""

import os
import shutil
import sys
from pathlib import Path

import httpx
import pytest

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.files import read_json, write_json
from reelgate.components.common.servers import free_port
from reelgate.components.common.workspace import OPEN
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import write_probe
from reelgate.components.registry.new_version import add_version
from reelgate.components.registry.registry import FIGURES, PROVENANCE, Registry
from reelgate.components.settings.serving import ServingSettings
from reelgate.components.training import selection
from reelgate.components.training.sweep import run_sweep
from reelgate.serving.bento import build_bento
from tests.helpers import ROOT, scored, tiny
from tests.support.servers import RayCluster, Server, wait_for


def test_a_plugin_is_trained_on_a_node_and_served_from_a_bento(small, workspace, tmp_path, monkeypatch):
    (plugins := workspace.root / "plugins").mkdir()
    shutil.copy(ROOT / "examples/reelgate-stripes/src/reelgate_stripes/detector.py", plugins / "stripes.py")
    shutil.copytree(small[0].root / "data", workspace.root / "data", dirs_exist_ok=True)
    videos, results = small[1], tmp_path / "results"
    points, trainings = tiny("stripes", samples=2, training={"epochs": 2, "draws": 4})
    ClipCache(workspace).fill((video.id for video in videos), [trainings[0].stream().input])

    with RayCluster(hidden=plugins) as cluster, pytest.MonkeyPatch.context() as patch:
        cluster.add_node("node")
        for name, value in cluster.variables.items():
            patch.setenv(name, value)
        (trial,) = run_sweep(workspace, videos, trainings, 0, SweepSettings(address=cluster.address), results)
    assert (trial.status, len(trial.curve)) == ("trained", 2)

    (model := tmp_path / "model").mkdir()
    bundle, registry = (
        selection.build(points[0], trainings, videos, results, ClipCache(workspace))[0],
        Registry(workspace),
    )
    bundle.save(model)
    write_probe(model, predictor := Predictor(bundle))
    write_json(model / FIGURES, summarise(scored([0.9], [0.1])) | {"accepted": [], "made_up_fakes": False})
    version = add_version(registry, {file.name: file for file in model.iterdir()}, videos, {})
    assert list(read_json(registry.folder(version) / PROVENANCE)["plugins"]) == ["plugins/stripes.py"]
    build_bento(registry, version, ServingSettings(workers=1), bento := tmp_path / "bento")

    shutil.rmtree(plugins)
    monkeypatch.delenv(OPEN)
    port, clip = free_port("127.0.0.1", 0), Path(videos[0].path)
    command = [sys.executable, "-m", "bentoml", "serve", ".", "--host", "127.0.0.1", "--port", port]
    variables = os.environ | {"HOME": str(tmp_path), "BENTOML_HOME": str(tmp_path / "home")}
    with (
        Server(command, port, tmp_path / "log", cwd=bento, env=variables) as server,
        httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client,
    ):
        wait_for(lambda: client.get("/readyz").is_success)
        answer = client.post("/predict", files={"file": clip.read_bytes()}).json()
    assert answer["score"] == pytest.approx(predictor.predict(clip)["score"])
