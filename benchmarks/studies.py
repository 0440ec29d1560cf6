"""Studies on the sample footage: the code of `reelgate study`, without the time that Ray and DVC take to start."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchmarks.common import Setting
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video
from reelgate.components.data.store import Store
from reelgate.components.studies.design import Arm, Choices, Study
from reelgate.components.studies.outputs import store_outputs
from reelgate.components.studies.results import Outcome, conclude
from reelgate.components.studies.rounds import Round, grid_of, lay_out
from reelgate.components.training.features import with_features
from reelgate.components.training.grid import inputs_of
from reelgate.components.training.loop import train
from tests.support.unversioned import Unversioned

SAMPLES = {name: ("faceforensics", f"*/{name}/*") for name in ("c23", "c40")}
SAMPLES |= {name: (name, "*") for name in ("celeb-df", "uadfv", "dfdc", "dfdc-faces")}
SAMPLES |= {name: ("modern", f"{name}/*") for name in ("swaps", "lip-sync", "generated-heads")}
SWEEP = SweepSettings(feature_cache_gb=1000)


def footage(setting: Setting, workspace: str, *names: str) -> tuple[Store, list[Video]]:
    """Benchmarks that name the same workspace share its crops, features and trainings."""
    store = Unversioned(WorkspaceDir(setting.scratch / workspace))
    for name in (name for name in names if name not in {video.dataset for video in store.current()}):
        folder, pattern = SAMPLES[name]
        add_dataset(store, Request(name, setting.samples / folder, setting.scratch, [pattern]), "train")
    return store, [video for video in store.current() if video.dataset in names]


def rounds_of(
    store: Store, arms: Sequence[Arm], choices: Choices, videos: Sequence[Video], holdouts: Sequence[Video] = ()
) -> list[Round]:
    grids = [(arm, grid_of(arm, Study("", lambda _: []), choices)) for arm in arms]
    inputs = inputs_of([training for _, (_, trainings) in grids for training in trainings])
    ClipCache(store.workspace).fill((video.id for video in [*videos, *holdouts]), inputs)
    return lay_out(grids, choices, videos, holdouts, store, SWEEP)


def outcomes_of(store: Store, rounds: Iterable[Round], per_frame: bool = False) -> dict[str, list[Outcome]]:
    """Train and test. The outcomes are listed by arm."""
    rounds = list(rounds)
    jobs = {job.folder.name: job for one in rounds for job in one.jobs.values()}
    for job in with_features(jobs, store.workspace.cache, math.inf).values():
        train(job)
    store_outputs(jobs, store.workspace, SWEEP)
    outcomes = defaultdict(list)
    for one in rounds:
        outcome = conclude(one, per_frame)
        assert outcome, f"{one.arm.label} found nothing to learn from"
        outcomes[one.arm.label].append(outcome)
    return outcomes
