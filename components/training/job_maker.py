"""From trainings to jobs: each with the examples that it reads, and its folder in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.files import digest
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.base import Stream
from reelgate.components.training.examples import Examples
from reelgate.components.training.grid import Training, inputs_of
from reelgate.components.training.jobs import Job
from reelgate.components.training.training_set import gather, training_videos, twin_shares
from reelgate.components.video.inputs import Input


class JobMaker:
    """Jobs that read the same examples share one list of them. `weights` are those of datasets."""

    def __init__(
        self,
        workspace: WorkspaceDir,
        videos: Sequence[Video],
        seed: int,
        settings: SweepSettings | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.videos, self.seed, self.weights = videos, seed, weights or {}
        self.clips, self.trials = ClipCache(workspace, settings), workspace.cache / "trials"
        facts = sorted((v.id, v.split, v.label, v.dataset, v.group, v.footage, v.periods) for v in videos)
        self._data = digest(facts, self.weights)
        self._extracted: set[Input] = set()
        self._gathered: dict[Any, Examples] = {}

    def __call__(self, trainings: Sequence[Training]) -> dict[str, Job]:
        """One for each training that finds something to learn from."""
        if inputs := [spec for spec in inputs_of(trainings) if spec not in self._extracted]:
            self.clips.fill((video.id for video in self.videos), inputs)
            self._extracted.update(inputs)
        jobs = {}
        for key, training in {training.key: training for training in trainings}.items():
            if not (stream := training.stream()).imported and (examples := self._examples(stream)).usable:
                folder = self.trials / digest(key, self._data, self.seed, cache_version("trials"))
                jobs[key] = Job(stream, examples, self.seed, folder, versions=training.versions)
        return jobs

    def _examples(self, stream: Stream) -> Examples:
        reads = stream.input, stream.blueprint.steps, stream.cacheable, bool(stream.recipe.folds), *stream.recipe.twins
        if reads not in self._gathered:
            self._gathered[reads] = gather(self.videos, stream, self.clips, self.weights)
        return replace(self._gathered[reads], twins=twin_shares(training_videos(self.videos, stream), stream))
