"""The adapter for BentoML's model store."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from reelgate.components.common.files import atomic, remove_partials, write_text
from reelgate.components.registry.registry import MODEL_NAME, Registry


def store_model(registry: Registry, version: str, files: Sequence[Path], labels: Mapping[str, str]) -> None:
    save_to_store(registry.workspace.registry, version, files, labels)


def save_to_store(bentoml_home: Path, version: str, files: Sequence[Path], labels: Mapping[str, str]) -> str:
    """Returns the model's tag. `bentoml.models.create` knows only one store per process, and is not atomic."""
    import bentoml

    context = bentoml.models.ModelContext(framework_name="", framework_versions={})
    model = bentoml.Model.create(
        f"{MODEL_NAME}:{version}", module="", api_version="v1", signatures={}, labels=dict(labels), context=context
    )
    model.flush()
    remove_partials(target := bentoml_home / "models" / MODEL_NAME / version)
    with atomic(target) as folder:
        folder.mkdir()
        for file in [*Path(model.path).iterdir(), *files]:
            shutil.copyfile(file, folder / file.name)
    write_text(target.with_name("latest"), version)
    return str(model.tag)
