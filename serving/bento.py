"""Pack a model and the service as a Bento, which holds no footage and needs no network."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import requires, version
from pathlib import Path

from reelgate.components.common.code import COMPONENTS
from reelgate.components.common.environment import NO_TELEMETRY
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, file_hash, read_json, write_json, write_text
from reelgate.components.common.plugin_packing import pack_plugins
from reelgate.components.common.workspace import CARD
from reelgate.components.registry.history import last_release
from reelgate.components.registry.model_store import save_to_store
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.serving import ServingSettings
from reelgate.serving.pool import MODEL_FILES
from reelgate.serving.process import SERVICE
from reelgate.serving.settings import BENTO_SETUP, SETUP, BentoModel, Setup

FOR_TRAINING = {"dvc", "prefect", "ray", "great-expectations", "tensorboardx", "cronsim", "optuna"}


def build_bento(registry: Registry, name: str, settings: ServingSettings, target: Path) -> str:
    """Returns its tag."""
    if target.exists():
        raise ReelgateError(f"{target} exists. Remove it, or name another folder with --output.")
    with tempfile.TemporaryDirectory() as scratch:  # BentoML refuses to build under a hidden folder
        context, store = Path(scratch) / "context", Path(scratch) / "store"
        _copy_code(context / "reelgate")
        model = _store_model(registry, name, store)
        for_plugins = pack_plugins(read_json(registry.folder(name) / CARD), context)
        write_text(context / BENTO_SETUP, Setup(home=Path(), bento=model, serving=settings).model_dump_json(indent=1))
        recipe = {
            "service": SERVICE,
            "labels": {"model": name},
            "models": [model.tag],
            "envs": [{"name": "BENTOML_DO_NOT_TRACK", "value": NO_TELEMETRY["BENTOML_DO_NOT_TRACK"]}],
            "python": {"packages": sorted({*_requirements(), *for_plugins}), "lock_packages": False},
        }
        write_text(context / "bentofile.yaml", json.dumps(recipe))
        variables = {key: value for key, value in os.environ.items() if key != SETUP}
        variables |= {"BENTOML_HOME": str(store), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-m", "bentoml", "build", "--version", name]
        with registry.workspace.log.open("ab") as log:
            if subprocess.run(command, cwd=context, env=variables, stdout=log, stderr=log).returncode:
                raise ReelgateError(f"'bentoml build' failed. See {registry.workspace.log}.")
        with atomic(target) as folder:
            shutil.copytree(store / "bentos/reelgate" / name, folder)
            shutil.copytree(store / "models", folder / "models")  # where `bentoml export` puts them
    return f"reelgate:{name}"


def _copy_code(package: Path) -> None:
    for source in (COMPONENTS, Path(__file__).parent):
        shutil.copytree(source, package / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()


def _store_model(registry: Registry, name: str, store: Path) -> BentoModel:
    """Only what scoring needs, without the lists and names of the videos that the model was made from."""
    source, state = registry.checked(name), registry.read()
    write_json(card := store / CARD, read_json(source / CARD) | {"seen": []})
    files = [card, *(source / file for file in MODEL_FILES if file != CARD and (source / file).exists())]
    model = state["models"][name] | {"files": {file.name: file_hash(file) for file in files}}
    # With the hash, since one BentoML store may get the Bentos of several workspaces, each with its own v1.
    tag = save_to_store(store, f"{name}-{model['contents']}", files, {"detector": model["detector"]})
    release = last_release([event for event in state["history"] if event["model"] == name])
    alone = {"production": name, "shadow": None, "models": {name: model}, "history": [release] if release else []}
    return BentoModel(tag=tag, registry=state | alone)


def _requirements() -> list[str]:
    """Those that serving needs, at the versions that are installed here."""
    names = [re.split(r"[^\w.-]", line)[0] for line in requires("reelgate") or [] if "extra ==" not in line]
    return [f"{name}=={version(name).partition('+')[0]}" for name in names if name.lower() not in FOR_TRAINING]
