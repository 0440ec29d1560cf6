"""From video to faces, and to a verdict."""

import cProfile
import os
import pstats
import subprocess
from functools import partial
from pathlib import Path
from time import process_time

import av
import numpy as np

from benchmarks.baselines import FRAMES, usual_faces
from benchmarks.common import FACEFORENSICS, Figures, Setting, alone, cpu_seconds, timed, untrained_bundle, workers
from reelgate.components.common.compute import one_thread
from reelgate.components.common.files import file_hash, read_json, write_json
from reelgate.components.common.parallel import cores, in_threads
from reelgate.components.common.workspace import CARD, WorkspaceDir
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.registry.registry import Registry
from reelgate.components.video.boxes import overlap, sides
from reelgate.components.video.clips import read_clips
from reelgate.components.video.decode import open_source
from reelgate.components.video.inputs import Input
from reelgate.demo.footage import write_video
from tests.support.servers import REELGATE

SETS = {
    "faceforensics": FACEFORENSICS,
    "celeb-df": "celeb-df/*/*.mp4",
    "uadfv": "uadfv/*/*.mp4",
    "dfdc": "dfdc/*/*.mp4",
}
CROPS = Input(kind="rgb", interval=1, samples=FRAMES, size=224, margin=1.3)
STEPS = {
    "decoding": [("movie.py", "_decode"), ("movie.py", "__init__")],
    "colour conversion": [("display.py", "rgb")],
    "finding faces": [("finder.py", "find")],
    "crops": [("clips.py", "_crop")],
    "optical flow": [("flow.py", "lucas_kanade"), ("flow.py", "flow_picture")],
    "networks": [("predictor.py", "outputs")],
}


@one_thread()
def faces(setting: Setting) -> Figures:
    """CPU seconds for 32 crops from each video. A main face is the largest that the baseline finds in a frame."""
    figures, totals = {}, np.zeros(4)
    for name, pattern in SETS.items():
        paths = sorted(setting.samples.glob(pattern))
        _lap(paths[0])  # loads the networks
        row = np.sum([_lap(path) for path in paths], axis=0)
        figures[name], totals = _race(*row), totals + row
    return figures | {"all": _race(*totals)}


def _lap(path: Path) -> tuple[float, float, int, int]:
    """The two take turns on each video, so that both meet the same load on the machine."""
    start, ours, middle, theirs, end = process_time(), _ours(path), process_time(), _theirs(path), process_time()
    return middle - start, end - middle, sum(found := _is_found(path, ours, theirs)), len(found)


def _race(ours: float, theirs: float, found: float, main: float) -> Figures:
    return {"seconds": ours, "baseline_seconds": theirs, "speed": theirs / ours, "found": found / main}


def _ours(path: Path) -> tuple[np.ndarray, np.ndarray]:
    clip = read_clips(path, [CROPS]).clips[CROPS]
    return clip.times, clip.boxes


def _theirs(path: Path) -> dict[int, np.ndarray]:
    return {number: boxes for number, (boxes, _) in usual_faces(path).items() if len(boxes)}


def _is_found(path: Path, ours: tuple[np.ndarray, np.ndarray], theirs: dict[int, np.ndarray]) -> list[bool]:
    numbers = np.searchsorted(open_source(path).times, ours[0])
    # The two can count a video's frames differently by one.
    return [
        bool((overlap(boxes[[sides(boxes).argmax()]], ours[1][abs(numbers - number) <= 1]) >= 0.5).any())
        for number, boxes in theirs.items()
    ]


def _full_hd(setting: Setting) -> list[Path]:
    return [path for path in sorted(setting.samples.glob(SETS["dfdc"])) if min(open_source(path).size) == 1080]


def predict(setting: Setting) -> Figures:
    """Verdicts on 1080p clips against the baseline's crops: warmed up, and from a cold start."""
    paths, bundle = _full_hd(setting) * 2, untrained_bundle()
    root = _workspace_with(bundle, setting.scratch / "predict")
    command = [*REELGATE, "-C", root, "predict", *paths]
    cold = timed(partial(subprocess.run, command, check=True, capture_output=True))[0]
    predictor = Predictor(bundle)
    predictor.predict(paths[0])
    warm = timed(lambda: list(in_threads(predictor.predict, paths)))[0]
    write_video(still := setting.scratch / "still.mp4", [np.zeros((64, 64, 3), np.uint8)])
    with workers() as pool:
        idle = timed(lambda: list(pool.map(_theirs, [still] * 2 * cores())))[0]
        theirs = timed(lambda: list(pool.map(_theirs, paths)))[0]
    return {
        "clips": len(paths),
        "warm": {"seconds": warm, "baseline_seconds": theirs, "time_share": warm / theirs},
        "cold": {"seconds": cold, "baseline_seconds": idle + theirs, "time_share": cold / (idle + theirs)},
    }


def start(setting: Setting) -> Figures:
    """CPU seconds of `predict` on one six-second clip, as the median of five runs that take turns with `--before`."""
    clip, bundle, runs = min(setting.samples.glob(SETS["celeb-df"])), untrained_bundle(), {}
    checkouts = {"seconds": {}} | ({"before": {"PYTHONPATH": str(setting.before / "src")}} if setting.before else {})
    for name, own in checkouts.items():
        root = _workspace_with(bundle, setting.scratch / f"start-{name}", **own)
        runs[name] = partial(cpu_seconds, [*REELGATE, "-C", root, "predict", clip], env=os.environ | own)
    seconds = [[run() for run in runs.values()] for _ in range(6)]
    return dict(zip(runs, np.median(seconds[1:], axis=0), strict=True))  # the first compiles bytecode


def _workspace_with(bundle: Bundle, root: Path, **variables: str) -> Path:
    subprocess.run([*REELGATE, "init", root], check=True, capture_output=True, env=os.environ | variables)
    bundle.save(folder := (registry := Registry(WorkspaceDir(root))).folder("v1"))
    write_json(folder / CARD, read_json(folder / CARD) | {"format": 3})  # the same for a ResNet, and 0.1.0 reads it
    with registry.changing() as state:
        state.update(production="v1", models={"v1": {"files": {CARD: file_hash(folder / CARD)}}})
    return root


def memory(setting: Setting) -> Figures:
    """A 1080p clip repeated for one minute and for ten."""
    figures = {}
    for minutes in (1, 10):
        _repeat(_full_hd(setting)[0], path := setting.scratch / f"{minutes}.mp4", 60 * minutes)
        _, peak, (seconds, times) = alone(_sampled_times, path)
        figures[f"{minutes} min"] = {"seconds": seconds, "peak_mib": peak, "first": min(times), "last": max(times)}
    return figures | {"memory_ratio": figures["10 min"]["peak_mib"] / figures["1 min"]["peak_mib"]}


def _sampled_times(path: Path) -> tuple[float, list[float]]:
    seconds, answer = timed(partial(Predictor(untrained_bundle()).predict, path))
    return seconds, [frame["time"] for face in answer["faces"] for frame in face["frames"]]


def _repeat(clip: Path, target: Path, seconds: int) -> None:
    with av.open(str(target), "w") as output:
        copy, shift, tick = None, 0, 1
        while shift * tick < seconds:
            with av.open(str(clip)) as source:
                stream = source.streams.video[0]
                copy, tick, end = copy or output.add_stream_from_template(stream), stream.time_base, shift
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        end = max(end, packet.pts + packet.duration)
                        output.mux(packet)
                shift = end


def profile(setting: Setting) -> Figures:
    """Where the time of a verdict goes, on one core."""
    predictor, figures = Predictor(untrained_bundle()), {}
    for name, paths in {
        "1080p": _full_hd(setting),
        "faceforensics": sorted(setting.samples.glob(FACEFORENSICS))[::8],
    }.items():
        predictor.predict(paths[0])
        with cProfile.Profile() as profiler:
            total = timed(lambda paths=paths: [predictor.predict(path) for path in paths])[0]
        spent = {
            (Path(file).name, function): row[3] for (file, _, function), row in pstats.Stats(profiler).stats.items()
        }
        shares = {step: sum(spent.get(place, 0) for place in places) / total for step, places in STEPS.items()}
        figures[name] = {"seconds_per_clip": total / len(paths), **shares}
    return figures
