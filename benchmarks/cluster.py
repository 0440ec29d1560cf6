"""What extraction gains from a second node, and what one video costs, for sizing."""

import os
import time
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.common import FACEFORENSICS, Figures, Setting, faceforensics, quick
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.files import file_hash
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import clip_cache
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.measures import FACES, FLOW
from reelgate.components.data.transfer import Transfer
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.grid import expand, inputs_of
from reelgate.components.video.clips import read_clips
from reelgate.components.video.decode import open_source
from tests.support import servers as parts

VIDEOS, WARM_UP = 72, 12
SAMPLES = {"faceforensics": FACEFORENSICS, "celeb-df": "celeb-df/*/*.mp4", "dfdc": "dfdc/**/*.mp4"}
TIMED = 8


def nodes(setting: Setting) -> Figures:
    """The quick flagship's inputs, through S3, on nodes that are each pinned to a core."""
    one, two = (_extraction(setting, size) for size in (1, 2))
    return {
        "one": one,
        "two": two,
        "speed": two["per_second"] / one["per_second"],
        "net_speed": two["net"] / one["net"],
    }


def _extraction(setting: Setting, size: int) -> Figures:
    workspace, videos = faceforensics(setting, f"nodes{size}")
    ids, cores, ticks = sorted(video.id for video in videos)[:VIDEOS], sorted(os.sched_getaffinity(0)), []
    (folder := setting.scratch / f"servers{size}").mkdir()
    with parts.s3_server(folder) as s3, parts.RayCluster(workspace.root) as cluster:
        for number in range(size):
            cluster.add_node(f"node{number}", cores=cores[number : number + 1])

        def servers() -> float:
            """The CPU seconds of all but the nodes: this driver, S3 and Ray's head."""
            nodes = {
                p.pid
                for pid in cluster.raylets.values()
                for p in [psutil.Process(pid), *psutil.Process(pid).children(True)]
            }
            others = [p for p in [psutil.Process(), *psutil.Process().children(True)] if p.pid not in nodes]
            return sum(sum(process.cpu_times()[:2]) for process in others if process.is_running())

        def ticking(items: Any, label: str, total: int) -> Any:
            for number, item in enumerate(items, 1):
                if label == "Finding faces" and number in (WARM_UP, total):
                    ticks.append((time.perf_counter(), servers()))
                yield item

        cache = ClipCache(workspace, SweepSettings(address=cluster.address))
        cache.transfer = Transfer(Remote("s3://bucket/data", {"endpoint_url": s3.url}))
        with patch.dict(os.environ, cluster.variables), patch.object(clip_cache, "track", ticking):
            cache.fill(ids, [FACES, FLOW, *inputs_of(quick()[1])])
    seconds, overhead = (later - earlier for side in zip(*ticks, strict=True) for earlier, later in pairwise(side))
    # With one node the servers have a core to themselves.
    net = seconds - (overhead / size if size >= len(cores) else 0)
    return {
        "per_second": (VIDEOS - WARM_UP) / seconds,
        "servers_share": overhead / seconds,
        "net": (VIDEOS - WARM_UP) / net,
    }


def costs(setting: Setting) -> Figures:
    """Core seconds and cached bytes for each video, with all the inputs of the flagship's sweep."""
    figures: Figures = {}
    for name, pattern in SAMPLES.items():
        files = sorted(setting.samples.glob(pattern))
        files = files[:: max(1, len(files) // TIMED)][:TIMED]
        for preset in ("quick", "paper"):
            inputs = [FACES, FLOW, *inputs_of(expand(CATALOGUE["icapsnet-tsf"], preset, {})[1])]
            cache, clips = ClipCache(WorkspaceDir(setting.scratch / f"costs-{name}-{preset}")), []
            read_clips(files[0], [FACES])
            for file in files:
                (video := cache.workspace.video(file_hash(file))).parent.mkdir(parents=True, exist_ok=True)
                video.symlink_to(file)
                started = time.process_time()
                clip_cache._extract(cache.workspace, (video.name, inputs))
                seconds, stored = time.process_time() - started, cache.footage(video.name, inputs).clips
                raw = sum(clip.pixels.nbytes for clip in stored.values())
                clips.append((seconds, raw / 1e6, open_source(file).facts.seconds))
            each = dict(zip(("seconds", "raw_megabytes", "video_seconds"), np.mean(clips, axis=0), strict=True))
            size = sum(file.stat().st_size for file in cache.root.glob("*/*")) / 1e6 / len(files)
            fresh = read_clips(files[-1], inputs).clips
            figures[f"{name} {preset}"] = each | {
                "megabytes": size,
                "share_of_raw": size / each["raw_megabytes"],
                "most_raw_megabytes": sum(spec.samples * spec.size**2 * 3 for spec in inputs) / 1e6,
                "same_pixels": all(np.array_equal(fresh[spec].pixels, stored[spec].pixels) for spec in inputs),
            }
    return figures
