"""A job on its way to a trial, and at work there. Import it inside `connection.connected`."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import ray
import torch

from reelgate.components.cluster.capacity import Resources, cores_beside
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.loop import train
from reelgate.components.training.remote_job import RemoteJob

LISTS = ("train", "val", "copies", "whole")  # of a job's examples. The test examples of a study never leave the driver
PROGRESS = "progress"  # of a trial's epochs, in percent


@dataclass(frozen=True, eq=False)
class Assignment:
    """The lists of examples are in Ray's object store, once for all the jobs that share them."""

    key: str
    until: int
    needs: Resources = field(repr=False)  # of each worker
    job: bytes = field(repr=False)  # pickled, so that a plug-in that is missing on a node fails in the trial
    lists: dict[str, Any] = field(repr=False)
    remote: RemoteJob | None = field(repr=False)

    def train(self, report: Callable[[dict[str, Any]], None], device: torch.device) -> None:
        job = pickle.loads(self.job)
        job = replace(job, examples=replace(job.examples, **{name: _fetch(ref) for name, ref in self.lists.items()}))
        torch.set_num_threads(max(int(self.needs["CPU"]), cores_beside(self.needs["GPU"])))

        def with_progress(point: Epoch) -> None:
            report(point | {PROGRESS: 100 * point["epoch"] / job.epochs})

        (self.remote.train if self.remote else train)(job, self.until, with_progress, device)


class Assigner:
    def __init__(self, remote: RemoteJob | None) -> None:
        self.remote = remote
        self._stored: dict[int, tuple[Any, Any]] = {}  # by the list's id, which is its own while it is held here

    def __call__(self, key: str, job: Job, until: int, needs: Resources) -> Assignment:
        lists = {name: self._store(getattr(job.examples, name)) for name in LISTS}
        bare = replace(job, examples=replace(job.examples, train=[], val=[], test=(), copies={}, whole=()))
        return Assignment(key, until, needs, pickle.dumps(bare), lists, self.remote)

    def _store(self, examples: Any) -> Any:
        if id(examples) not in self._stored:
            self._stored[id(examples)] = examples, ray.put(pickle.dumps(examples))
        return self._stored[id(examples)][1]


@lru_cache(maxsize=len(LISTS))
def _fetch(reference: Any) -> Any:
    return pickle.loads(ray.get(reference))
