import os
import sqlite3
import sys
from contextlib import closing

import httpx
import pytest

from reelgate.components.common.files import read_json
from reelgate.components.common.servers import free_port
from tests.helpers import reelgate
from tests.support.servers import Server, wait_for


def test_a_retrain_outlives_a_dead_mlflow_and_the_next_logs_it_once(copy, tmp_path):
    port = free_port("127.0.0.1", 0)
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    variables = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = Server(command, port, tmp_path / "mlflow.log", cwd=tmp_path, env=variables)
    tracking = {"MLFLOW_TRACKING_URI": server.url, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    assert "Could not log to MLflow" in reelgate("-C", copy, "retrain", **tracking).stderr

    with server, httpx.Client(base_url=f"{server.url}/api/2.0/mlflow", timeout=120) as api:
        wait_for(lambda: api.post("experiments/search", json={"max_results": 1}).is_success)
        for _ in range(2):
            assert "Logged to MLflow" in reelgate("-C", copy, "retrain", **tracking).stderr
        experiment = api.get("experiments/get-by-name", params={"experiment_name": "reelgate-ws"}).json()["experiment"]
        found = api.post("runs/search", json={"experiment_ids": [experiment["experiment_id"]]}).json()["runs"]
        runs = {
            run["info"]["run_name"]: run["info"] | {e["key"]: e["value"] for kind in run["data"].values() for e in kind}
            for run in found
        }
        model, trials = runs.pop("v1"), read_json(copy / "pipeline/sweep/trials.json")
        assert (len(found), set(runs)) == (len(trials) + 1, {trial["name"] for trial in trials})
        assert {(run["mlflow.parentRunId"], run["status"]) for run in runs.values()} == {(model["run_id"], "FINISHED")}
        assert sum(run["reelgate.chosen"] == "True" for run in runs.values()) == 2
        assert (model["reelgate.gate"], model["data_version"], model["settings.size"]) == ("pass", "d1", "96")
        assert model["test_auc"] == read_json(copy / "pipeline/metrics.json")["auc"]

        query = {"run_id": runs[trials[0]["name"]]["run_id"], "metric_key": "val_loss"}
        curve = [point["value"] for point in api.get("metrics/get-history", params=query).json()["metrics"]]
        assert sorted(curve) == pytest.approx(sorted(point["val_loss"] for point in trials[0]["curve"]))
    assert "The gate: pass" in next(tmp_path.glob("mlartifacts/**/report/index.html")).read_text()


def test_a_retrain_leaves_its_decision_as_prefect_artifacts(demo):
    with closing(sqlite3.connect(demo.root / ".reelgate/prefect/prefect.db")) as database:
        artifacts = dict(database.execute("select key, data from artifact where key is not null"))
    assert "v1: pass" in artifacts["reelgate-sign-off"]
    assert "better than chance" in artifacts["reelgate-gate"]
    assert "fusion_weight" in artifacts["reelgate-sweep"]
