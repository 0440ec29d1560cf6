"""Forged stretches in long videos, which are made by playing short clips forwards and backwards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.common import Figures, Setting, timed, workers
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.video import decode
from reelgate.components.video.drawing import RATE, write_video
from reelgate.components.video.finder import Finder
from reelgate.components.video.source import Source
from tests.support.unversioned import load

SECONDS, FORGED, CLIP_FRAMES = 600, 5, 131  # so that a look in each second meets 52 different frames
DATASETS = {"faceforensics": ["*/c23/*"], "celeb-df": [], "uadfv": [], "modern": ["lip-sync/*"]}
SCENES, MONTAGES = 20, 10


class Spliced(Source):
    def __init__(self, path: Path, frames: Sequence[np.ndarray]) -> None:
        super().__init__(path)
        self._frames, self.times = frames, np.arange(len(frames)) / RATE
        self.codec, self.size = "raw", (frames[0].shape[1], frames[0].shape[0])

    def frames(self, wanted: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        return ((number, self._frames[number]) for number in sorted(set(wanted)))


def segments(setting: Setting) -> Figures:
    """With the model in --model, on the real videos that it has not seen and their own fakes."""
    if not setting.model:
        return {"skipped": "name a trained model's folder with --model"}
    seen, pairs = set(Bundle.load(setting.model).seen), {}
    for name, include in DATASETS.items():
        videos = [
            v for v in load(setting.scratch / name, setting.samples / name, include)[1] if seen.isdisjoint(v.ties)
        ]
        for real in (video for video in videos if not video.fake):
            same = (v for v in videos if v.fake and (v.footage or v.group) == (real.footage or real.group))
            pairs[Path(real.path)] = [Path(v.path) for v in same if (v.width, v.height) == (real.width, real.height)]
    random = np.random.default_rng(0)
    montages = [random.choice(np.array(list(pairs)), SCENES, replace=False) for _ in range(MONTAGES)]
    with workers() as pool:
        found = list(pool.map(partial(_one_recording, setting.model), pairs, pairs.values(), range(len(pairs))))
        flagged = list(pool.map(partial(_montage, setting.model), montages))
    fakes = [fake for recording in found for fake in recording["fakes"]]
    return {
        "reals": {"videos": len(found), **{kind: sum(one[kind] for one in found) for kind in ("short", "long")}},
        "montages": {"videos": MONTAGES, "flagged": sum(flagged)},
        "fakes": {"videos": len(fakes), **{kind: sum(f[kind] for f in fakes) for kind in ("whole", "found", "placed")}},
        "times_as_fast_as_720p_plays": _speed(setting, next(iter(pairs))),
    }


def _one_recording(model: Path, real: Path, fakes: Sequence[Path], seed: int) -> Figures:
    length = min(len(decode.open_source(path).times) for path in [real, *fakes])
    predictor, own, random = Predictor(Bundle.load(model)), _looped(real, length), np.random.default_rng(seed)
    figures: Figures = {"short": predictor.predict(real)["verdict"] == "fake", "fakes": []}
    # Nothing can be placed in a video that is flagged as it is.
    fakes = [] if figures["short"] else fakes
    wholes = [predictor.predict(fake)["verdict"] == "fake" for fake in fakes]
    forgeries = [_looped(fake, length) if whole else [] for fake, whole in zip(fakes, wholes, strict=True)]
    # The same few frames come round again, so each is searched and scored once.
    faces, odds = (
        _once(Finder._faces, lambda _, __, frame: id(frame)),
        _once(predictor._odds, lambda crop: crop.tobytes()),
    )
    predictor._odds = lambda crops: np.concatenate([odds(crop[None]) for crop in crops])
    with patch.object(Finder, "_faces", faces):
        figures["long"] = _predict(predictor, real, own)["verdict"] == "fake"
        for forged in forgeries:
            first = int(random.integers(len(own) - FORGED * RATE))
            last, ends = first + FORGED * RATE, np.array([first / RATE, first / RATE + FORGED])
            spans = (
                _predict(predictor, real, [*own[:first], *forged[first:last], *own[last:]])["segments"]
                if forged
                else []
            )
            near = [
                [s["start"], s["end"]]
                for s in spans
                if s["start"] < ends[1] and s["end"] > ends[0] and s["end"] - s["start"] < SECONDS / 2
            ]
            placed = any(np.abs(span - ends).max() <= 2 for span in near)
            figures["fakes"].append({"whole": bool(forged), "found": bool(near), "placed": placed})
    return figures


def _montage(model: Path, reals: Sequence[Path]) -> bool:
    frames = [frame for real in reals for frame in _looped(real)[:CLIP_FRAMES]]
    return _predict(Predictor(Bundle.load(model)), reals[0], frames)["verdict"] == "fake"


def _speed(setting: Setting, clip: Path) -> float:
    """On one core, from a file."""
    assert setting.model
    write_video(
        file := setting.scratch / "720p.mp4", (cv2.resize(f, (1280, 720)) for f in _looped(clip)[: 60 * RATE]), 23
    )
    (predictor := Predictor(Bundle.load(setting.model))).predict(clip)
    return 60 / timed(partial(predictor.predict, file))[0]


def _looped(path: Path, length: int = CLIP_FRAMES) -> list[np.ndarray]:
    source = decode.open_source(path)
    frames = [frame for _, frame in source.frames(range(min(length, CLIP_FRAMES, len(source.times))))]
    there_and_back = frames + frames[-2:0:-1]
    return [there_and_back[number % len(there_and_back)] for number in range(SECONDS * RATE)]


def _predict(predictor: Predictor, path: Path, frames: Sequence[np.ndarray]) -> dict[str, Any]:
    with patch.object(decode, "open_source", lambda _: Spliced(path, frames)):
        return predictor.predict(path)


def _once(work: Callable[..., Any], key: Callable[..., Any]) -> Callable[..., Any]:
    known: dict[Any, Any] = {}

    def remembering(*arguments: Any) -> Any:
        if (name := key(*arguments)) not in known:
            known[name] = work(*arguments)
        return known[name]

    return remembering
