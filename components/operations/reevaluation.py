"""Scheduled re-evaluation: take in what has arrived, and try production on whatever it has not been tried on."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import digest, read_json
from reelgate.components.common.pages import figure
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.erasure import secure
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video, contents_key
from reelgate.components.data.mix import REVIEWED
from reelgate.components.data.store import Store
from reelgate.components.operations.inbox import Arrival, arrivals
from reelgate.components.operations.schedule_state import changing_schedule_state, read_schedule_state
from reelgate.components.registry.registry import FIGURES, Registry
from reelgate.components.settings.sections import Settings


class _ScoringError(Exception):
    """Not the dataset's fault, so it is tried again next time."""


def take_in_arrivals(workspace: WorkspaceDir, settings: Settings) -> None:
    """Call it with the workspace locked. Production is tried on each dataset before it can join training."""
    secure(Store(workspace))
    taken = read_schedule_state(workspace)["inbox"]
    for arrival in arrivals(workspace, settings.schedule):
        if taken.get(arrival.key) == arrival.stamp:
            continue
        if arrival.waiting:
            say(f"{arrival.folder} is left for now: {arrival.waiting}", "dim")
        else:
            _take_in(workspace, arrival, settings)


def evaluate_production(workspace: WorkspaceDir, settings: Settings) -> None:
    datasets = defaultdict(list)
    for video in Store(workspace).current():
        datasets[video.dataset].append(video)
    for videos in datasets.values():
        _try_production(workspace, videos, settings)


def _take_in(workspace: WorkspaceDir, arrival: Arrival, settings: Settings) -> None:
    def first(videos: list[Video]) -> None:
        try:
            _try_production(workspace, videos, settings)
        except ReelgateError as error:
            raise _ScoringError(error) from error

    registry = Registry(workspace)
    try:
        with tempfile.TemporaryDirectory(dir=workspace.state, prefix=".partial-") as scratch:
            request = Request(arrival.name, arrival.folder.resolve(), Path(scratch))
            added = add_dataset(Store(workspace), request, arrival.role, first=first)
    except _ScoringError as error:
        raise ReelgateError(f"'{arrival.name}' stays in the inbox, since production cannot score it: {error}") from None
    except ReelgateError as error:  # the other datasets go on, and this one is tried again when it changes
        registry.record("failure", None, f"{arrival.folder} was not taken in: {error}", job="reevaluate")
    else:
        fate = "is kept as a holdout" if arrival.role == "holdout" else "joins training"
        assert added.version
        words = f"'{arrival.name}' brought {count(added.new, 'new video')}, and {fate} in {added.version.name}"
        registry.record("dataset", None, "; ".join([words, *added.notes]), dataset=arrival.name)
    with changing_schedule_state(workspace) as schedule:
        schedule["inbox"][arrival.key] = arrival.stamp


def _try_production(workspace: WorkspaceDir, videos: Sequence[Video], settings: Settings) -> None:
    registry, dataset, key = Registry(workspace), videos[0].dataset, contents_key(videos)
    if not (version := registry.read()["production"]):
        return
    if (tried := digest(version, dataset, key)) in read_schedule_state(workspace)["tried"]:
        return
    from reelgate.components.operations import evaluation  # most runs find nothing to do, and need no PyTorch

    with suppress(evaluation.NothingNewError):
        result = evaluation.score(registry, version, dataset, videos, settings)
        own = evaluation.headlines(read_json(registry.folder(version) / FIGURES))
        fall = _fall(evaluation.headlines(result), own, settings.schedule.regression_margin)
        # Reviewed footage was kept for being hard.
        evaluation.record(registry, result, "" if dataset == REVIEWED else fall)
    with changing_schedule_state(workspace) as schedule:
        schedule["tried"].append(tried)


def _fall(here: Mapping[str, Any], own: Mapping[str, Any], margin: float) -> str:
    """The figures whose whole interval is more than the margin below the model's own test figure."""
    return "; ".join(
        f"its {name} is {figure(value, interval)}, and was {figure(own[name][0])} on its own test"
        for name, (value, interval) in here.items()
        if name in own and interval[1] < own[name][0] - margin
    )
