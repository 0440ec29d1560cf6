"""What the scheduled jobs remember between runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reelgate.components.common.files import read_versioned, write_json
from reelgate.components.common.workspace import WorkspaceDir

FORMAT = 1


def read_schedule_state(workspace: WorkspaceDir) -> dict[str, Any]:
    if (path := workspace.registry / "schedule.json").exists():
        return read_versioned(path, FORMAT)
    return {
        "format": FORMAT,
        "inbox": {},  # each folder's stamp when it was taken in
        "tried": [],  # the pairs of a model and a dataset's contents that were re-evaluated
        "retrained": None,  # the fingerprint of the last retrain that finished
        "made": None,  # its model
        "notified": {},  # how much of the history each receiver has had
    }


@contextmanager
def changing_schedule_state(workspace: WorkspaceDir) -> Iterator[dict[str, Any]]:
    with workspace.lock("schedule"):
        schedule = read_schedule_state(workspace)
        yield schedule
        write_json(workspace.registry / "schedule.json", schedule)
