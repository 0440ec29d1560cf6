"""Score every point of a sweep from its streams' saved validation outputs, and build the best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.evaluation.metrics import auc, balanced_loss
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import fuse
from reelgate.components.training.calibration import calibrate
from reelgate.components.training.grid import Point, Training
from reelgate.components.training.loop import HEAD, OUTPUTS


def rank(
    points: Sequence[Point], statuses: Mapping[str, str], videos: Sequence[Video], results: Path
) -> list[tuple[Point, dict[str, Any]]]:
    """The points whose streams were trained, best first, each with its validation AUC and loss."""
    labels = {video.id: video.fake for video in videos if video.split == "val"}
    number = {content_id: place for place, content_id in enumerate(labels)}
    fake = np.array(list(labels.values()))

    @cache
    def aligned(keys: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each face's video, and its outputs in every stream: NaN where a stream did not see it."""
        saved = [dict(np.load(results / key / OUTPUTS)) for key in keys]
        rows = [list(zip(part["ids"].tolist(), part["faces"].tolist(), strict=True)) for part in saved]
        faces = {face: row for row, face in enumerate(sorted(set().union(*rows)))}
        outputs = np.full((len(faces), len(keys), *saved[0]["outputs"].shape[1:]), np.nan)
        for stream, part in enumerate(saved):
            outputs[[faces[face] for face in rows[stream]], stream] = part["outputs"]
        return np.array([number[content_id] for content_id, _ in faces]), outputs

    ranked = []
    for point in points:
        keys = {name: key for name, key in point.trainings.items() if statuses[key] != "no data"}
        if keys and all(statuses[key] == "trained" for key in keys.values()):
            owners, outputs = aligned(tuple(keys.values()))
            scores = np.full(len(fake), np.nan)
            np.fmax.at(scores, owners, fuse(outputs, [point.weights[name] for name in keys]))
            scored = ~np.isnan(scores)
            figures = {
                "auc": auc(fake[scored], scores[scored]),
                "loss": balanced_loss(fake[scored], scores[scored]),
            }
            ranked.append((replace(point, trainings=keys), figures))
    return sorted(ranked, key=lambda item: (-round(item[1]["auc"], 9), item[1]["loss"]))


def build(
    point: Point, trainings: Sequence[Training], videos: Sequence[Video], results: Path, clips: ClipCache
) -> Bundle:
    """The point's streams as one model, calibrated on the validation videos."""
    by_key = {training.key: training for training in trainings}
    streams = {name: by_key[key].stream(point.weights[name]) for name, key in point.trainings.items()}
    networks = {name: stream.blueprint.build(pretrained=True) for name, stream in streams.items()}
    for name, network in networks.items():
        network.head.load_state_dict(load_file(results / point.trainings[name] / HEAD))
    seen = sorted({tie for video in videos for tie in [*video.ties, video.donor] if tie})
    bundle = Bundle(point.detector, streams, networks, settings=point.settings, seen=seen)
    return calibrate(bundle, [video for video in videos if video.split == "val"], clips)
