"""What extraction gains from a second node, and what one video costs, for sizing."""

import os
import time
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.common import FACEFORENSICS, Figures, Setting, faceforensics, quick, timed
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.remote import Remote
from reelgate.components.data import clip_cache
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.measures import FACES, FLOW
from reelgate.components.data.transfer import Transfer
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.grid import expand, inputs_of
from reelgate.components.video.clips import read_clips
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
            read_clips(files[0], [FACES])
            seconds, size, length = 0.0, 0, 0.0
            for file in files:
                took, footage = timed(lambda file=file, inputs=inputs: read_clips(file, inputs))
                seconds, length = seconds + took, length + footage.facts.seconds
                size += sum(clip.pixels.nbytes for clip in footage.clips.values())
            each = {"seconds": seconds, "megabytes": size / 1e6, "video_seconds": length}
            most = sum(spec.samples * spec.size**2 * 3 for spec in inputs) / 1e6
            figures[f"{name} {preset}"] = {key: value / len(files) for key, value in each.items()} | {
                "most_megabytes": most
            }
    return figures
