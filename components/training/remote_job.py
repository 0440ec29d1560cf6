"""A training on a cluster's node: its crops come from the remote, and its folder goes there after each epoch."""

import math
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from reelgate.components.cluster.node import require_code, work_folder
from reelgate.components.common.files import atomic, remove
from reelgate.components.common.remote import Remote
from reelgate.components.data.clip_cache import fetch_crops
from reelgate.components.data.transfer import Transfer
from reelgate.components.training.distributed import rank
from reelgate.components.training.features import with_features
from reelgate.components.training.jobs import Epoch, Job
from reelgate.components.training.loop import train


@dataclass(frozen=True)
class RemoteJob:
    transfer: Transfer
    scope: str  # the nodes' folder for this workspace, whose pictures all its trials share
    code: str

    def train(self, job: Job, until: int, report: Callable[[Epoch], None], device: torch.device) -> None:
        """On the node."""
        require_code(self.code)
        folder = work_folder(self.scope) / "clips" / job.examples.crops.folder.name
        crops = replace(job.examples.crops, folder=folder, fetch=partial(fetch_crops, self.transfer))
        with tempfile.TemporaryDirectory(dir=work_folder(self.scope)) as scratch:
            here = replace(job, folder=Path(scratch) / "trial", examples=replace(job.examples, crops=crops))
            self._unpack(job, here.folder)
            here.reset_if_damaged()
            if (known := len(here.curve)) < until:
                here = with_features({"": here}, work_folder(self.scope), math.inf, device, maps_too=False)[""]

            def save(point: Epoch) -> None:
                if point["epoch"] > known and rank() == 0:
                    self._pack(job, here.folder)
                report(point)

            train(here, until, save, device)

    def collect(self, job: Job) -> None:
        """In the workspace: take over what the nodes have done."""
        self._unpack(job, job.folder)

    def _archive(self, job: Job) -> Remote:
        """One object, so that the checkpoint and the results are always of the same epoch."""
        return self.transfer.shared(job.folder.with_suffix(".zip"))

    def _pack(self, job: Job, folder: Path) -> None:
        with zipfile.ZipFile(packed := folder.with_suffix(".zip"), "w") as archive:
            for file in folder.iterdir():
                archive.write(file, file.name)
        self._archive(job).store(packed)

    def _unpack(self, job: Job, folder: Path) -> None:
        if not self._archive(job).exists():
            return
        with atomic(folder) as scratch:
            self._archive(job).fetch(packed := scratch / "trial.zip")
            if zipfile.is_zipfile(packed):  # one that was cut short counts as none
                with zipfile.ZipFile(packed) as archive:
                    archive.extractall(scratch)
            packed.unlink()
            remove(folder)
