"""Run jobs on Ray, with progress and TensorBoard curves."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.code import installed_code
from reelgate.components.common.compute import CPU
from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import digest
from reelgate.components.common.progress import advance, say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.transfer import Transfer
from reelgate.components.training.draws import Draws
from reelgate.components.training.features import feature_folder, with_features
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.remote_job import RemoteJob
from reelgate.components.training.search_space import Values

if TYPE_CHECKING:
    from reelgate.components.training.ray_tune import Assignment, Trials

SEARCHED_AT_ONCE = 4  # by default. A search learns only from the trials that have ended


class Runner(ExitStack):
    """Starts Ray, and runs the trunk, only if there is something to train."""

    def __init__(self, workspace: WorkspaceDir, settings: SweepSettings) -> None:
        super().__init__()
        self.workspace, self.settings = workspace, settings
        self.jobs: dict[str, Job] = {}
        self.names: dict[str, str] = {}
        self.errors: dict[str, str] = {}
        self._logged: dict[str, int] = {}  # the last epoch of each job that is known
        self._prepared: set[str] = set()
        self._features: dict[str, Path] = {}
        self._done = self._total = 0

    def add(self, key: str, job: Job, name: str) -> None:
        if (batch := job.stream.recipe.batch) // 2 % (workers := self.settings.workers_per_trial):
            raise ReelgateError(
                f"A batch of {batch} cannot be divided into whole pairs for {workers} workers. "
                f"Make training.batch a multiple of {2 * workers}, or change sweep.workers_per_trial."
            )
        job.reset_if_damaged()
        self.jobs[key], self.names[key], self._logged[key] = job, name, len(job.curve)

    def run(self, targets: Mapping[str, int]) -> None:
        """Bring each of these jobs up to its epoch."""
        left = {key: until - len(self.jobs[key].curve) for key, until in targets.items() if key not in self.errors}
        if not (todo := [key for key in left if left[key] > 0]):
            return
        if not self._prepared.issuperset(todo):
            fresh = {key: self.jobs[key] for key in left if len(self.jobs[key].curve) < self.jobs[key].epochs}
            say(f"  {count(len(fresh), 'training')} to run, {len(targets) - len(fresh)} done before")
            self._prepare(fresh)
        self._total = sum(left[key] for key in todo)
        todo.sort(key=lambda key: -_effort(self._ready(self.jobs[key])))  # long ones first, so that all end together
        self._finish(self._trials.run([self._assign(key, targets[key]) for key in todo]))
        for key in todo:
            if len(self.jobs[key].curve) < targets[key]:
                self.errors.setdefault(key, "its worker ended before it did")

    def search(
        self, draws: Draws, add: Callable[[Values], tuple[str, Job | None]], corners: Mapping[str, Job], seed: int
    ) -> None:
        """`add` adds the job for some values to this runner."""

        def assign(values: Values) -> "Assignment | None":
            key, job = add(values)
            return self._assign(key, job.epochs) if job else None

        say(f"  Searching {', '.join(draws.axes)} with up to {count(draws.budget, 'trial')}")
        self._prepare(corners)
        self._total, trials = draws.budget * max(job.epochs for job in corners.values()), self._trials
        from reelgate.components.training.tune_search import Searcher, asha

        searcher = Searcher(draws, self.settings.search == "optuna", seed, assign)
        options = {"search_alg": searcher, "scheduler": asha() if self.settings.asha else None}
        self._finish(trials.fit({}, SEARCHED_AT_ONCE, num_samples=draws.budget, **options))

    def raise_errors(self) -> None:
        if self.errors:
            lines = [
                f"{len(self.errors)} of {count(len(self.jobs), 'training')} failed, each after more than one try:",
                *(f"  {self.names[key]}: {error}" for key, error in self.errors.items()),
                "The others are kept. Mend the cause or leave these settings out, and run the command again.",
            ]
            raise ReelgateError("\n".join(lines))

    @cached_property
    def _trials(self) -> "Trials":
        self.enter_context(connected(self.settings.address))
        from reelgate.components.cluster.tasks import clear_nodes
        from reelgate.components.training.ray_tune import Trials

        remote = None
        if self.settings.address:
            remote = RemoteJob(Transfer.of(self.workspace), digest(str(self.workspace.root)), installed_code())
            self.callback(clear_nodes, remote.scope)
        return Trials(self.settings, self.workspace.cache / "trials", self._on_epoch, remote)

    def _prepare(self, jobs: Mapping[str, Job]) -> None:
        self._prepared = set(jobs)
        if not self.settings.address:  # a cluster's nodes run the trunk themselves
            device = CPU if self.settings.gpus_per_trial == 0 else None
            stored = with_features(jobs, self.workspace.cache, self.settings.feature_bytes, device).values()
            self._features = {job.features.name: job.features for job in stored if job.features}

    def _ready(self, job: Job) -> Job:
        return replace(job, features=self._features.get(feature_folder(job))) if job.stream.cacheable else job

    def _assign(self, key: str, until: int) -> "Assignment":
        return self._trials.assign(key, self._ready(self.jobs[key]), until)

    def _on_epoch(self, key: str, point: Epoch) -> None:
        from tensorboardX import SummaryWriter

        if (epoch := int(point["epoch"])) <= self._logged[key]:
            return
        self._logged[key], self._done = epoch, self._done + 1
        advance("Training epochs", min(self._done, self._total - 1), self._total)
        run = re.sub(r"[^\w=.-]+", "_", f"{self.names[key][:200]}-{self.jobs[key].folder.name[:6]}")
        with SummaryWriter(str(self.workspace.reports / "tensorboard" / run), filename_suffix=f".{epoch}") as board:
            for name in point.keys() - {"epoch"}:
                board.add_scalar(name, point[name], epoch)

    def _finish(self, errors: Mapping[str, str]) -> None:
        self.errors |= errors
        self._done = 0
        advance("Training epochs", self._total, self._total)


def _effort(job: Job) -> float:
    stream = job.stream
    pictures = job.epochs * stream.recipe.steps(len(job.examples.train)) * stream.recipe.batch * stream.blueprint.steps
    return pictures * stream.input.size**2 * (10 if stream.blueprint.trunk and not job.features else 1)
