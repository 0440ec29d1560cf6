"""The adapter for BentoML's model store."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from reelgate.components.common.files import sync
from reelgate.components.registry.registry import MODEL_NAME, Registry


def store_model(registry: Registry, version: str, files: Sequence[Path], labels: Mapping[str, str]) -> None:
    import bentoml
    from bentoml._internal.models import (
        ModelStore,
    )  # its public interface has one store for the whole process

    root = registry.folder(version).parents[1]
    root.mkdir(parents=True, exist_ok=True)
    with bentoml.models.create(f"{MODEL_NAME}:{version}", labels=dict(labels), _model_store=ModelStore(root)) as model:
        for file in files:
            shutil.copyfile(file, model.path_of(file.name))
    sync(*registry.folder(version).iterdir(), registry.folder(version), *registry.folder(version).parents[:3])
