"""Check a retrain before it starts, and start it."""

from contextlib import chdir
from typing import Any

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.lock import locked
from reelgate.components.common.progress import say
from reelgate.components.common.strict import merged
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.erasure import secure
from reelgate.components.data.manifest import in_scope, require_labels
from reelgate.components.data.store import Store
from reelgate.components.operations import last_retrain, notifications, prefect_server, sync, tracking
from reelgate.components.operations.scaffold import link_code
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.params import Params, ParamsFile
from reelgate.components.settings.plan import cached_plan, is_current


def describe(workspace: WorkspaceDir, file: ParamsFile) -> dict[str, Any]:
    """What a retrain would use, with every default filled in."""
    from reelgate.components.detectors.catalogue import find_detector

    params = file.params()
    with chdir(workspace.root):
        points, trainings = params.grid()
    settings = {}
    for name in params.detectors:
        full = next(point.settings for point in points if point.detector == name)
        settings[name] = merged(full, merged(find_detector(name).presets[params.resolved_preset], params.changes(name)))
    return {
        "params": params.model_dump(mode="json") | {"preset": params.resolved_preset, "settings": settings},
        "videos": sum(video.role == "train" and bool(video.split) for video in Store(workspace).current()),
        "combinations": len(points),
        "trainings": len(trainings),
    }


def launch(workspace: WorkspaceDir, file: ParamsFile, wait: bool = False) -> dict[str, Any]:
    """Changed settings are saved only once they are known to be usable."""
    with locked(workspace, "retrain", wait), chdir(workspace.root):
        check(workspace, file.params())
        prefect_server.require_server()
        file.save()
        if result := _nothing_to_do(workspace, file.params()):
            return result
        say("Starting Prefect", "dim")
        prefect_server.prepare_run(workspace)
        from reelgate.flows.retrain import retrain

        return retrain(str(workspace.root))


def _nothing_to_do(workspace: WorkspaceDir, params: Params) -> dict[str, Any] | None:
    """Starting Prefect takes far longer than finding this out."""
    link_code(workspace)
    if result := last_retrain.unchanged_outcome(registry := Registry(workspace), params):
        say("The data, the settings and the code are as they were at the last retrain", "dim")
        notifications.subscribe(workspace)
        notifications.deliver(workspace)
        tracking.log_retrain(registry, result)
        sync.push_retrain(workspace)
    return result


def check(workspace: WorkspaceDir, params: Params) -> None:
    secure(Store(workspace))
    plan = cached_plan(workspace, params)
    require_labels(videos := in_scope(Store(workspace).current()), plan["validate"]["labels"])
    datasets = {video.dataset for video in videos}
    for name in params.dataset_weights.keys() - datasets:
        raise ReelgateError(f"dataset_weights: no dataset '{name}' is trained on. {suggest(name, datasets)}")
    if not is_current(workspace, plan):
        from reelgate.components.training.grid import check_downloads  # it brings PyTorch

        check_downloads(params.grid()[1])
