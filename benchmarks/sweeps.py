"""What a sweep costs, and how that grows with the data."""

import random
from dataclasses import replace
from pathlib import Path

from benchmarks.common import ONE_POINT, Figures, Setting, alone, faceforensics, quick, timed, workers
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.parallel import cores
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.measures import measure
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.features import with_features
from reelgate.components.training.grid import inputs_of
from reelgate.components.training.loop import train
from reelgate.components.training.selection import rank
from reelgate.components.training.sweep import make_jobs, run_sweep

SHORT = {"epochs": 2}
TIMED_POINTS = 4


def grid(setting: Setting) -> Figures:
    """The paper's 495 points at the quick sizes, against training each from the crops. Neither side extracts."""
    workspace, videos = faceforensics(setting)
    videos = [video for video in videos if video.split != "test"]
    paper = CATALOGUE["icapsnet-tsf"].presets["paper"]
    points, trainings = quick(**{name: paper[name] for name in ONE_POINT}, training=SHORT)
    jobs, results = make_jobs(workspace, videos, trainings, 0), setting.scratch / "swept"
    statuses = dict.fromkeys(jobs, "trained")

    def sweep() -> list:
        run_sweep(workspace, videos, trainings, 0, SweepSettings(stop_early=False), results)
        return rank(points, statuses, videos, results)

    ours, ranked = timed(sweep)
    chosen = random.Random(0).sample(ranked, TIMED_POINTS)
    folders = [setting.scratch / f"point{number}" for number in range(TIMED_POINTS)]
    separate = [
        replace(jobs[key], folder=folder / key)
        for (point, _), folder in zip(chosen, folders, strict=True)
        for key in point.trainings.values()
    ]
    separate.sort(key=lambda job: -job.stream.input.size)
    with workers() as pool:
        warm = [replace(separate[-1], folder=setting.scratch / f"warm{n}") for n in range(cores())]
        list(pool.map(train, warm))
        theirs = timed(lambda: list(pool.map(train, separate)))[0] * len(points) / TIMED_POINTS
    again = [rank([point], statuses, videos, folder)[0][1] for (point, _), folder in zip(chosen, folders, strict=True)]
    differences = {
        f"largest_{name}_difference": max(abs(a[name] - b[name]) for (_, a), b in zip(chosen, again, strict=True))
        for name in ("auc", "loss")
    }
    return {"points": len(points), "seconds": ours, "baseline_seconds": theirs, "speed": theirs / ours, **differences}


def growth(setting: Setting) -> Figures:
    """The extraction stage's work on 120 videos, and again after 12 are added."""
    workspace, videos = faceforensics(setting, "growth")
    videos.sort(key=lambda video: video.id)
    cache, inputs = ClipCache(workspace), inputs_of(quick()[1])
    measure(videos[-1:], cache, inputs)
    first, second = (timed(lambda size=size: measure(videos[:size], cache, inputs))[0] for size in (120, 132))
    return {"first_seconds": first, "second_seconds": second, "time_share": second / first}


def scale(setting: Setting) -> Figures:
    """Extraction and training on 30 videos, and on ten copies of each under other ids."""
    source, videos = faceforensics(setting)
    some = sorted((video for video in videos if video.split != "test"), key=lambda video: video.id)[:30]
    figures = {}
    for copies in (1, 10):
        workspace, many = WorkspaceDir(setting.scratch / f"scale{copies}"), []
        for number in range(copies):
            for video in some:
                many.append(copy := replace(video, id=f"{video.id}{number}"))
                workspace.video(copy.id).parent.mkdir(parents=True, exist_ok=True)
                workspace.video(copy.id).symlink_to(source.video(video.id))
        seconds, peak, _ = alone(_extract_and_train, workspace.root, many)
        disk = sum(file.stat().st_size for file in workspace.cache.rglob("*") if file.is_file()) / 2**20
        figures[len(many)] = {"seconds": seconds, "peak_mib": peak, "disk_mib": disk}
    small, large = figures.values()
    return figures | {
        "time_ratio": large["seconds"] / small["seconds"],
        "memory_ratio": large["peak_mib"] / small["peak_mib"],
    }


def _extract_and_train(root: Path, videos: list[Video]) -> None:
    workspace = WorkspaceDir(root)
    jobs = make_jobs(workspace, videos, quick(**ONE_POINT, training=SHORT)[1], 0)
    for job in with_features(jobs, workspace.cache, 2**40).values():
        train(job)
