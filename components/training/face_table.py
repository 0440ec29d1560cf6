"""What a detector's streams made of some labelled videos, face by face."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from reelgate.components.data.manifest import Video
from reelgate.components.inference.fusion import Outputs, Scoring, combination
from reelgate.components.training.jobs import Means

Seen = Mapping[tuple[int, int], np.ndarray]  # one stream's mean output, by video number and face


@dataclass(frozen=True)
class FaceTable:
    fake: np.ndarray  # for each video
    owners: np.ndarray  # each face's video
    means: Outputs  # a row for each face: NaN where the stream did not see it

    @classmethod
    def of(cls, fake: Sequence[bool], streams: Mapping[str, Seen]) -> Self:
        rows = {face: row for row, face in enumerate(sorted(set().union(*streams.values())))}
        means = {}
        for name, seen in streams.items():
            if seen:
                means[name] = np.full((len(rows), *next(iter(seen.values())).shape), np.nan)
                means[name][[rows[face] for face in seen]] = list(seen.values())
        return cls(np.array(fake, bool), np.array([video for video, _ in rows], int), means)

    @classmethod
    def of_videos(cls, videos: Sequence[Video], streams: Mapping[str, Means]) -> Self:
        numbered = {
            name: {(n, face): mean for n, video in enumerate(videos) for face, mean in means.get(video.id, {}).items()}
            for name, means in streams.items()
        }
        return cls.of([video.fake for video in videos], numbered)

    def seen_by(self, names: Iterable[str]) -> Self:
        """The faces that all these streams saw, in those streams."""
        means = {name: self.means[name] for name in names}
        rows = ~np.any([np.isnan(values[:, 0, 0]) for values in means.values()], axis=0)
        return type(self)(self.fake, self.owners[rows], {name: values[rows] for name, values in means.items()})

    def by_video(self, values: np.ndarray) -> np.ndarray:
        """Each video's highest value, or NaN if it has no face."""
        highest = np.full(len(self.fake), np.nan)
        np.fmax.at(highest, self.owners, values)
        return highest

    def labelled(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the highest values of the videos that have a face."""
        scored = ~np.isnan(highest := self.by_video(values))
        return self.fake[scored], highest[scored]

    def scores(self, scoring: Scoring) -> np.ndarray:
        """Each face's calibrated score."""
        seen = {name: ~np.isnan(values[:, 0, 0]) for name, values in self.means.items()}
        kinds = np.array([combination(name for name in seen if seen[name][row]) for row in range(len(self.owners))])
        scores = scoring.raw(self.means) if self.means else np.zeros(0)
        for kind in set(kinds):
            scores[kinds == kind] = scoring.calibrations[kind](scores[kinds == kind])
        return scores
