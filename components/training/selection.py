"""Score every point of a sweep from its streams' saved validation outputs, and build the best."""

from collections.abc import Mapping, Sequence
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
from reelgate.components.evaluation.running import run_model
from reelgate.components.evaluation.scores import ties_of
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs, Scoring
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training.calibration import calibrate, weigh
from reelgate.components.training.faces import FaceTable
from reelgate.components.training.grid import Point, Training
from reelgate.components.training.jobs import LEARNED, OUTPUTS
from reelgate.components.video.clips import Footage


def rank(
    points: Sequence[Point], statuses: Mapping[str, str], videos: Sequence[Video], results: Path
) -> list[tuple[Point, dict[str, Any]]]:
    """The points whose streams were trained, best first, each with its validation AUC and loss."""
    labels = {video.id: video.fake for video in videos if video.split == "val"}
    number = {content_id: place for place, content_id in enumerate(labels)}

    @cache
    def table(keys: tuple[tuple[str, str], ...]) -> FaceTable:
        streams = {}
        for name, key in keys:
            with np.load(results / key / OUTPUTS) as saved:
                faces = zip(map(number.__getitem__, saved["ids"]), saved["faces"].tolist(), strict=True)
                streams[name] = dict(zip(faces, saved["outputs"], strict=True))
        return FaceTable.of(list(labels.values()), streams)

    ranked = []
    for point in points:
        keys = {name: key for name, key in point.trainings.items() if statuses[key] != "no data"}
        if keys and all(statuses[key] == "trained" for key in keys.values()):
            ranked.append((replace(point, trainings=keys), validation_figures(point, table(tuple(keys.items())))))
    return sorted(ranked, key=lambda item: merit(item[1]), reverse=True)


def validation_figures(point: Point, table: FaceTable) -> dict[str, Any]:
    fake, scores = table.labelled(weigh(point.weights, table).raw(table.means))
    return {"auc": auc(fake, scores), "loss": balanced_loss(fake, scores)}


def merit(figures: Mapping[str, Any]) -> tuple[float, float]:
    return round(figures["auc"], 9), -figures["loss"]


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
    """The point's streams as one model, calibrated on the validation videos as the service would score them."""
    by_key = {training.key: training for training in trainings}
    streams = {name: by_key[key].stream() for name, key in point.trainings.items()}
    networks = {name: trained_network(streams[name], results / key) for name, key in point.trainings.items()}
    bundle = Bundle(point.detector, streams, networks, Scoring({}), point.settings, ties_of(videos), methods_in(videos))

    val = [video for video in videos if video.split == "val"]
    seen = dict(run_model(Predictor(bundle), sorted({video.id for video in val}), clips, _look))
    looks = [seen[video.id] or ({}, 0.0) for video in val]
    found: dict[str, dict[tuple[int, int], np.ndarray]] = {name: {} for name in streams}
    for number, (faces, _) in enumerate(looks):
        for face, means in faces.items():
            for name, mean in means.items():
                found[name][number, face] = mean
    table = FaceTable.of([video.fake for video in val], found)
    scoring = calibrate(point.weights, table, false_positives)
    observations = []
    for video, score, (_, face_size) in zip(val, table.by_video(table.scores(scoring)).tolist(), looks, strict=True):
        verdict = scoring.verdict(score)
        observations.append(Observation(video.id, video.label, verdict, score, **properties(video, face_size)))
    return replace(bundle, scoring=scoring), observations


def _look(predictor: Predictor, footage: Footage, outputs: Outputs) -> tuple[dict[int, Outputs], float]:
    return predictor.means(footage, outputs), footage.face_size
