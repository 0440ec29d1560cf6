"""Bring jobs up to an epoch, with progress and TensorBoard curves."""

import re
from collections.abc import Mapping
from contextlib import ExitStack

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.code import installed_code
from reelgate.components.common.compute import CPU
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import digest
from reelgate.components.common.progress import advance, say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.transfer import Transfer
from reelgate.components.training.features import with_features
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.remote_job import RemoteJob


class Runner(ExitStack):
    """Starts Ray, and runs the trunk, only if there is something to train."""

    def __init__(
        self, workspace: WorkspaceDir, jobs: Mapping[str, Job], names: Mapping[str, str], settings: SweepSettings
    ) -> None:
        super().__init__()
        self.workspace, self.jobs, self.names, self.settings = workspace, dict(jobs), names, settings
        self.errors: dict[str, str] = {}
        for job in self.jobs.values():
            job.reset_if_damaged()
        self.started = False
        self.remote: RemoteJob | None = None

    def run(self, targets: Mapping[str, int]) -> None:
        left = {key: until - len(self.jobs[key].curve) for key, until in targets.items() if key not in self.errors}
        if not (todo := [key for key in left if left[key] > 0]):
            return
        if not self.started:
            self.started = True
            fresh = [key for key, job in self.jobs.items() if len(job.curve) < job.stream.recipe.epochs]
            say(f"  {count(len(fresh), 'training')} to run, {len(self.jobs) - len(fresh)} done before")
            if not self.settings.address:  # a cluster's nodes run the trunk themselves
                budget, device = self.settings.feature_bytes, CPU if self.settings.gpus_per_trial == 0 else None
                self.jobs |= with_features({key: self.jobs[key] for key in fresh}, self.workspace.cache, budget, device)
            self.enter_context(connected(self.settings.address))
            if self.settings.address:
                from reelgate.components.cluster.tasks import clear_nodes

                self.remote = RemoteJob(Transfer.of(self.workspace), digest(str(self.workspace.root)), installed_code())
                self.callback(clear_nodes, self.remote.scope)
        from tensorboardX import SummaryWriter

        from reelgate.components.training.ray_tune import run_trials

        done, total = 0, sum(left[key] for key in todo)

        def on_epoch(key: str, point: Epoch) -> None:
            nonlocal done
            done += 1
            advance("Training epochs", min(done, total - 1), total)
            run = re.sub(r"[^\w=.-]+", "_", f"{self.names[key]}-{self.jobs[key].folder.name[:6]}")
            with SummaryWriter(str(self.workspace.reports / "tensorboard" / run), filename_suffix=f".{done}") as board:
                for name in point.keys() - {"epoch"}:
                    board.add_scalar(name, point[name], int(point["epoch"]))

        advance("Training epochs", 0, total)
        todo.sort(key=lambda key: -_effort(self.jobs[key]))  # long ones first, so that all end together
        trials = {key: (self.jobs[key], targets[key]) for key in todo}
        self.errors |= run_trials(trials, self.settings, on_epoch, self.remote)
        advance("Training epochs", total, total)

    def raise_errors(self) -> None:
        if self.errors:
            lines = [
                f"{len(self.errors)} of {count(len(self.jobs), 'training')} failed, each after more than one try:",
                *(f"  {self.names[key]}: {error}" for key, error in self.errors.items()),
                "The others are kept. Mend the cause or leave these settings out, and run the command again.",
            ]
            raise ReelgateError("\n".join(lines))


def _effort(job: Job) -> float:
    stream = job.stream
    pictures = stream.recipe.epochs * stream.recipe.steps(len(job.examples.train)) * stream.recipe.batch
    return (
        pictures
        * stream.blueprint.steps
        * stream.input.size**2
        * (10 if stream.blueprint.trunk and not job.features else 1)
    )
