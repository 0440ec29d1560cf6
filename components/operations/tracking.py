"""The adapter for MLflow: a retrain is a run, with its trials under it."""

import os
import time
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reelgate.components.common.files import read_json
from reelgate.components.common.progress import say
from reelgate.components.common.strict import dotted
from reelgate.components.common.workspace import CARD
from reelgate.components.registry.registry import FIGURES, PROVENANCE, RANKING, Registry

ADDRESS, EXPERIMENT = "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"
# By its own defaults, MLflow tries a server that is down for minutes.
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
KEY = "reelgate.contents"  # the tag by which a model's run is found again


def log_retrain(registry: Registry, result: Mapping[str, Any]) -> None:
    """It never fails the retrain. A model that could not be logged is logged by the next retrain that ends with it."""
    if not os.environ.get(ADDRESS):
        return
    if not find_spec("mlflow"):
        return say(f"{ADDRESS} is set, but MLflow is missing. Install reelgate with the extra [mlflow]", "yellow")
    for name, value in PATIENCE.items():
        os.environ.setdefault(name, value)
    try:
        say(f"Logged to MLflow as the run {_log(registry, result)}", "dim")
    except Exception as error:  # its stores and their drivers have no common base. Their text may hold a password
        say(f"Could not log to MLflow ({type(error).__name__}). The next retrain tries again", "yellow")


def _log(registry: Registry, result: Mapping[str, Any]) -> str:
    from mlflow import MlflowClient

    client, version = MlflowClient(), result["model"]
    model, folder = registry.read()["models"][version], registry.folder(version)
    name = os.environ.get(EXPERIMENT) or f"reelgate-{registry.workspace.root.name}"
    known = client.get_experiment_by_name(name)
    experiment = known.experiment_id if known else client.create_experiment(name)

    if logged := client.search_runs([experiment], f"tags.`{KEY}` = '{model['contents']}'", max_results=1):
        run = logged[0].info.run_id
    else:
        run = client.create_run(experiment, run_name=version).info.run_id
        _log_model(client, run, folder, {"detector": model["detector"], "data_version": model["data"]})
        _log_trials(client, experiment, run, folder)
    # The gate may decide otherwise on the same model later.
    decision = {name: result[name] for name in ("gate", "reason", "production")}
    _log_batch(client, run, tags={f"reelgate.{name}": value for name, value in (decision | {"model": version}).items()})
    client.log_dict(run, {name: result[name] for name in ("gate", "reason", "rules", "summary")}, "gate.json")
    client.log_artifact(run, result["report"], "report")
    client.set_tag(run, KEY, model["contents"])
    client.set_terminated(run)
    return str(run)


def _log_model(client: Any, run: str, folder: Path, facts: Mapping[str, str]) -> None:
    figures, provenance = read_json(folder / FIGURES), read_json(folder / PROVENANCE)
    settings = {name: provenance.get(name) for name in ("preset", "seed", "operating_point", "reelgate")}
    rates = {name: rate["value"] for name, rate in figures["rates"].items()}
    test = rates | {name: figures[name] for name in ("auc", "equal_error_rate", "loss", "videos", "abstained")}
    metrics = {f"test_{name}": value for name, value in test.items()}
    metrics |= {"val_auc": read_json(folder / RANKING)[0]["auc"], "threshold": figures["threshold"]}
    _log_batch(client, run, {**facts, **settings, "settings": read_json(folder / CARD)["settings"]}, [(0, metrics)])
    client.log_artifact(run, str(folder / RANKING))


def _log_trials(client: Any, experiment: str, parent: str, folder: Path) -> None:
    chosen = read_json(folder / RANKING)[0]["trainings"]
    for trial in read_json(folder / "trials.json"):
        tags = {"mlflow.parentRunId": parent, "reelgate.status": trial["status"]}
        run = client.create_run(experiment, tags=tags, run_name=trial["name"]).info.run_id
        swept = dict(part.split("=", 1) for part in trial["name"].split() if "=" in part)
        curve = [(point["epoch"], {k: v for k, v in point.items() if k != "epoch"}) for point in trial["curve"]]
        _log_batch(client, run, swept | {"stream": trial["stream"]}, curve, {"reelgate.chosen": trial["key"] in chosen})
        client.set_terminated(run)


def _log_batch(client: Any, run: str, params: Any = None, steps: Any = (), tags: Any = None) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = int(1000 * time.time())
    client.log_batch(
        run,
        [
            Metric(name, value, now, step)
            for step, values in steps
            for name, value in values.items()
            if value is not None
        ],
        [Param(name, str(value)) for name, value in dotted(params or {})],
        [RunTag(name, str(value)) for name, value in (tags or {}).items()],
    )
