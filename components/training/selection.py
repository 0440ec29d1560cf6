"""Score every point of a sweep from its streams' saved validation outputs, and build the best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video, methods_in
from reelgate.components.detectors.base import Network, Stream
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.evaluation.observations import Observation, properties
from reelgate.components.evaluation.robustness import sample
from reelgate.components.evaluation.run_model import run_model
from reelgate.components.evaluation.scores import ties_of
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs, Scoring
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training.calibration import calibrate, weigh, with_spreads
from reelgate.components.training.face_table import FaceTable
from reelgate.components.training.grid import Point, Training
from reelgate.components.training.imported_members import seen_by
from reelgate.components.training.jobs import LEARNED, OUT_OF_FOLD, OUTPUTS, Means, load_means
from reelgate.components.training.thresholds import Real, threshold_across
from reelgate.components.training.validation_set import judged, witnesses
from reelgate.components.video.clips import Footage
from reelgate.components.video.copies import original_id
from reelgate.components.video.damage import Damage

HARSH = Damage("h264", 38)
MOST_RECOMPRESSED = 60  # real videos of each dataset


def rank(
    points: Sequence[Point], statuses: Mapping[str, str], videos: Sequence[Video], results: Path
) -> list[tuple[Point, dict[str, Any]]]:
    """The points whose streams were trained, best first, each with its validation AUC and loss."""
    val = list({video.id: video for video in judged(videos, "val")}.values())

    def table(keys: Mapping[str, str]) -> FaceTable:
        return FaceTable.of_videos(val, {name: load_means(results / key / OUTPUTS) for name, key in keys.items()})

    return rank_by(points, statuses, table)


def rank_by(
    points: Sequence[Point], statuses: Mapping[str, str], table_of: Callable[[Mapping[str, str]], FaceTable]
) -> list[tuple[Point, dict[str, Any]]]:
    """`table_of` gives the validation outputs of some streams' trainings. A stream without data is left out."""
    table, ranked = cache(lambda *keys: table_of(dict(keys))), []
    for point in points:
        keys = {name: key for name, key in point.trainings.items() if statuses[key] != "no data"}
        if keys and all(statuses[key] == "trained" for key in keys.values()):
            ranked.append((replace(point, trainings=keys), validation_figures(point, table(*keys.items()))))
    return sorted(ranked, key=lambda item: (round(item[1]["auc"], 9), -item[1]["loss"]), reverse=True)


def validation_figures(point: Point, table: FaceTable) -> dict[str, Any]:
    """A fake that got no score loses to every real video, and a real one ties, so abstaining never helps."""
    scores = table.by_video(weigh(point.weights, table).raw(table.means))
    fake, scored = table.fake, ~np.isnan(scores)
    fakes, reals = (fake & scored).sum(), (~fake & scored).sum()
    won = (auc(fake[scored], scores[scored]) or 0) * fakes * reals + fakes * (~fake & ~scored).sum() / 2
    return {
        "auc": float(won / (fake.sum() * (~fake).sum())),
        "loss": balanced_loss(fake, np.nan_to_num(scores, nan=0.5)),
    }


def trained_network(stream: Stream, folder: Path) -> Network:
    network = stream.blueprint.build(pretrained=True)
    network.load_state_dict(load_file(folder / LEARNED), strict=False)  # the rest is as it was pretrained
    return network


def build(
    point: Point,
    trainings: Sequence[Training],
    videos: Sequence[Video],
    results: Path,
    clips: ClipCache,
    false_positives: float | None = None,
) -> tuple[Bundle, list[Observation]]:
    """The point's streams as one calibrated model."""
    by_key = {training.key: training for training in trainings}
    streams = {name: by_key[key].stream() for name, key in point.trainings.items()}
    networks = {name: trained_network(streams[name], results / key) for name, key in point.trainings.items()}
    seen = sorted({*ties_of(videos), *seen_by(streams, clips.workspace)})
    bundle = Bundle(point.detector, streams, networks, Scoring({}), point.settings, seen, methods_in(videos))
    files = {name: results / key / OUT_OF_FOLD for name, key in point.trainings.items()}
    out_of_fold = (
        {name: load_means(file) for name, file in files.items()} if all(map(Path.exists, files.values())) else None
    )
    return calibrated(bundle, point.weights, videos, clips, false_positives, out_of_fold)


def calibrated(
    bundle: Bundle,
    weights: Mapping[str, float | None],
    videos: Sequence[Video],
    clips: ClipCache,
    false_positives: float | None,
    out_of_fold: Mapping[str, Means] | None = None,
) -> tuple[Bundle, list[Observation]]:
    """The model with its calibration and threshold, fitted on the validation videos as the service would score them."""
    predictor, for_calibration, for_threshold = Predictor(bundle), judged(videos, "val"), witnesses(videos, "val")
    means, face_sizes, series = _look_at(predictor, for_threshold, clips)
    validating = [video for video in for_threshold if video.id == original_id(video.id)]
    if out_of_fold:
        for_calibration += judged(videos, "train")
        for_threshold += witnesses(videos, "train")
        for name, own in out_of_fold.items():
            means[name] |= own

    scoring = calibrate(weights, FaceTable.of_videos(for_calibration, means))
    scoring = with_spreads(
        scoring, predictor.scanner, [series[v.id] for v in validating if not v.fake and v.id in series]
    )
    scores = _scores(for_threshold, means, scoring)
    if false_positives:
        reals = [Real(scores[v.id], v.dataset, v.still, v.id.partition(".")[2]) for v in for_threshold if not v.fake]
        # A model that never learned from damaged pictures takes them all for fakes, and would be left with no recall.
        if any(stream.learns_wear for stream in bundle.streams.values()):
            reals += _recompressed(predictor, [video for video in validating if not video.fake], clips, scoring)
        scored = [real for real in reals if not np.isnan(real.score)]
        scoring = replace(scoring, threshold=threshold_across(scored, false_positives))
    observations = [
        Observation(v.id, v.label, scoring.verdict(scores[v.id]), scores[v.id], **properties(v, face_sizes[v.id]))
        for v in validating
    ]
    return replace(bundle, scoring=scoring), observations


def _recompressed(predictor: Predictor, reals: Sequence[Video], clips: ClipCache, scoring: Scoring) -> list[Real]:
    """They stand for footage from elsewhere, which looks more fake to a model than its own validation data does."""
    datasets = ([video for video in reals if video.dataset == name] for name in {video.dataset for video in reals})
    chosen = [video for own in datasets for video in sample(own, MOST_RECOMPRESSED)]
    scores = _scores(chosen, _look_at(predictor, chosen, clips, HARSH)[0], scoring)
    return [Real(scores[video.id], video.dataset, video.still, HARSH.kind) for video in chosen]


def _scores(videos: Sequence[Video], means: Mapping[str, Means], scoring: Scoring) -> dict[str, float]:
    table = FaceTable.of_videos(videos, means)
    return dict(zip((video.id for video in videos), table.by_video(table.scores(scoring)).tolist(), strict=True))


def _look_at(
    predictor: Predictor, videos: Sequence[Video], clips: ClipCache, damage: Damage | None = None
) -> tuple[dict[str, Means], dict[str, float], dict[str, np.ndarray]]:
    """Each stream's outputs, the size of each video's face, and the scanning stream's outputs for that face."""
    means: dict[str, Means] = {name: {} for name in predictor.bundle.streams}
    face_sizes, series = {}, {}
    for content_id, look in run_model(predictor, sorted(video.id for video in videos), clips, _look, damage):
        faces, face_sizes[content_id], own = look or ({}, 0.0, np.zeros(0))
        if len(own):
            series[content_id] = own
        for face, outputs in faces.items():
            for name, mean in outputs.items():
                means[name].setdefault(content_id, {})[face] = mean
    return means, face_sizes, series


def _look(predictor: Predictor, footage: Footage, outputs: Outputs) -> tuple[dict[int, Outputs], float, np.ndarray]:
    own = np.zeros(0)
    if predictor.scanner in outputs:
        faces = predictor.seen(footage, predictor.scanner)[0].faces
        own = outputs[predictor.scanner][faces == faces.min()]
    return predictor.means(footage, outputs), footage.face_size, own
