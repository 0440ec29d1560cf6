"""Choose, calibrate and test in each round, as `retrain` would, from the stored outputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reelgate.components.data.manifest import Video, methods_in
from reelgate.components.evaluation.scores import Score, row_for
from reelgate.components.inference.fusion import Scoring, face_means
from reelgate.components.studies.outputs import output_file
from reelgate.components.studies.rounds import Round
from reelgate.components.training.calibration import calibrate
from reelgate.components.training.face_table import FaceTable, Seen
from reelgate.components.training.grid import Point
from reelgate.components.training.jobs import Job
from reelgate.components.training.selection import rank_by
from reelgate.components.training.validation_set import judged


@dataclass(frozen=True)
class Outcome:
    round: Round
    point: Point
    jobs: dict[str, Job]  # by stream
    scoring: Scoring
    table: list[Score]
    votes: list[bool]  # for each row, whether the flagship paper's rule calls it fake


def conclude(one: Round, per_frame: bool) -> Outcome | None:
    """None if no stream found anything to learn from."""
    validating = judged(one.fit, "val")

    def validation(keys: Mapping[str, str]) -> FaceTable:
        return _table({name: one.jobs[key] for name, key in keys.items()}, validating, "val", per_frame)[1]

    statuses = defaultdict(lambda: "no data", dict.fromkeys(one.jobs, "trained"))
    if not (ranked := rank_by(one.points, statuses, validation)):
        return None
    point, methods = ranked[0][0], methods_in(one.fit)
    jobs = {name: one.jobs[key] for name, key in point.trainings.items()}
    scoring = calibrate(point.weights, validation(point.trainings))
    videos, tested = _table(jobs, one.tested, "test", per_frame)
    rows = []
    for video, score in zip(videos, tested.by_video(tested.scores(scoring)).tolist(), strict=True):
        rows.append(row_for(video, scoring.verdict(score), score, methods))
    votes = tested.by_video(vote(scoring.mix(tested.means))) == 1 if tested.means else np.zeros(len(rows), bool)
    return Outcome(one, point, jobs, scoring, rows, votes.tolist())


def vote(outputs: np.ndarray) -> np.ndarray:
    """Fake, unless real is ahead in more than half of the components."""
    return (outputs[..., 0, :] > outputs[..., 1, :]).mean(axis=-1) <= 0.5


def _table(
    jobs: Mapping[str, Job], videos: Sequence[Video], split: str, per_frame: bool
) -> tuple[list[Video], FaceTable]:
    """The table, and the video that each of its entries is from. With `per_frame`, each frame is an entry."""
    by_id = {video.id: video for video in videos}
    entries = [] if per_frame else list(by_id.values())
    number = {video.id: place for place, video in enumerate(entries)}
    streams: dict[str, Seen] = {}
    for name, job in jobs.items():
        means: dict[tuple[int, int], np.ndarray] = {}
        streams[name] = means
        for example in getattr(job.examples, split):
            outputs = np.load(output_file(job, example, split))
            if per_frame:  # of the main face, since the others' labels are not known
                main = outputs[example.faces == example.faces.min()]
                means |= {(len(entries) + frame, 0): output for frame, output in enumerate(main)}
                entries += [by_id[example.id]] * len(main)
            else:
                means |= {(number[example.id], face): mean for face, mean in face_means(outputs, example.faces).items()}
    return entries, FaceTable.of([video.fake for video in entries], streams)
