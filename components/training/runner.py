"""Bring jobs up to an epoch, with progress and TensorBoard curves."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from reelgate.components.common.code import code_digest
from reelgate.components.common.compute import best_device
from reelgate.components.common.errors import count
from reelgate.components.common.files import digest
from reelgate.components.common.progress import advance, say
from reelgate.components.common.workspace import Workspace
from reelgate.components.layers.trunks import Trunk
from reelgate.components.training import features
from reelgate.components.training.loop import Job, Point
from reelgate.components.training.ray_cluster import connected
from reelgate.components.training.settings import SweepSettings

# The code that a trained stream depends on.
CODE = (
    "video",
    "layers",
    "detectors",
    "inference/fusion.py",
    "training/examples.py",
    "training/batches.py",
    "training/features.py",
    "training/loop.py",
)


class Runner(ExitStack):
    """Starts Ray, and runs the trunk, only if there is something to train."""

    def __init__(
        self, workspace: Workspace, jobs: Mapping[str, Job], names: Mapping[str, str], settings: SweepSettings
    ) -> None:
        super().__init__()
        self.workspace, self.jobs, self.names, self.settings = workspace, dict(jobs), names, settings
        self.errors: dict[str, str] = {}
        self.started = False

    def run(self, targets: Mapping[str, int]) -> None:
        left = {key: until - len(self.jobs[key].curve) for key, until in targets.items() if key not in self.errors}
        if not (todo := [key for key in left if left[key] > 0]):
            return
        if not self.started:
            self.started = True
            fresh = [key for key, job in self.jobs.items() if len(job.curve) < job.stream.recipe.epochs]
            say(f"  {count(len(fresh), 'training')} to run, {len(self.jobs) - len(fresh)} done before")
            self._store_features(fresh)
            self.enter_context(connected(self.settings.address))
        from tensorboardX import SummaryWriter

        from reelgate.components.training.ray_tune import run_trials

        done, total = 0, sum(left[key] for key in todo)

        def on_epoch(key: str, point: Point) -> None:
            nonlocal done
            done += 1
            advance("Training epochs", min(done, total - 1), total)
            run = re.sub(r"[^\w=.-]+", "_", f"{self.names[key]}-{self.jobs[key].folder.name[:6]}")
            with SummaryWriter(str(self.workspace.reports / "tensorboard" / run), filename_suffix=f".{done}") as board:
                for name in point.keys() - {"epoch"}:
                    board.add_scalar(name, point[name], int(point["epoch"]))

        advance("Training epochs", 0, total)
        todo.sort(key=lambda key: -self.jobs[key].stream.input.size)  # long ones first, so that all end together
        self.errors |= run_trials({key: (self.jobs[key], targets[key]) for key in todo}, self.settings, on_epoch)
        advance("Training epochs", total, total)

    def _store_features(self, keys: Sequence[str]) -> None:
        """As many inputs as the budget holds. A GPU runs the trunk faster than a disk could deliver it."""
        if self.settings.address or best_device().type != "cpu":
            return
        root, room = self.workspace.cache / "features", self.settings.feature_cache_gb * 2**30
        sharing: dict[Path, list[str]] = {}
        for key in keys:
            job = self.jobs[key]
            name = digest(job.examples.pixels.name, job.stream.blueprint.trunk.model_dump(), code_digest(*CODE))
            sharing.setdefault(root / name, []).append(key)
        chosen = {}
        for folder, (first, *_) in sharing.items():
            trunk = Trunk(self.jobs[first].stream.blueprint.trunk, pretrained=True)
            if (size := features.bytes_needed(trunk, self.jobs[first].examples)) <= room:
                chosen[folder], room = trunk, room - size
        features.make_room(root, chosen, room)
        for folder, trunk in chosen.items():
            features.store(trunk, self.jobs[sharing[folder][0]].examples, folder)
            self.jobs |= {key: replace(self.jobs[key], features=folder) for key in sharing[folder]}
