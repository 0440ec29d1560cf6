"""The service under a bounded load on loopback: latency, throughput, swaps, overload and memory."""

import itertools
import os
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import psutil

from benchmarks.common import FACEFORENSICS, Figures, Setting, timed, untrained_bundle
from reelgate.components.common.files import file_hash
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import write_probe
from reelgate.components.operations.scaffold import init
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.serving import ServingSettings
from reelgate.components.video.drawing import write_video
from reelgate.demo.footage import write_pair
from tests.support.servers import REELGATE, served, wait_for

CLIPS, ROUNDS = 6, 4
REQUESTS = 1000


class Reply(NamedTuple):
    status: int
    seconds: float
    body: dict[str, Any]


def load(setting: Setting) -> Figures:
    registry = _registry(setting.scratch / "served")
    files = sorted(setting.samples.glob(FACEFORENSICS))[:: 133 // CLIPS][:CLIPS]
    clips, cores = [file.read_bytes() for file in files], sorted(os.sched_getaffinity(0))[:2]
    with _service(registry, cores[:1]) as (post, _, _):
        one = _throughput(post, clips, 1)
    with _service(registry, cores) as (post, url, process):
        two = _throughput(post, clips, 2)
        return {
            "latency": _latency(post, files, registry),
            "throughput": {"one_core": one, "two_cores": two, "ratio": two["net"] / one["net"]},
            "memory": _memory(post, clips, process, setting.scratch),
            "swaps": _swaps(post, clips, url, registry),
            "overload": _overload(post, clips),
        }


def _registry(root: Path) -> Registry:
    """v1 to v3: the quick flagship, whose speed does not depend on its weights. v1 is live."""
    init(root)
    registry, bundle = Registry(WorkspaceDir.open(root)), untrained_bundle()
    with registry.changing() as state:
        for version in ("v1", "v2", "v3"):
            bundle.save(folder := registry.folder(version))
            write_probe(folder, Predictor(bundle))
            files = {file.name: file_hash(file) for file in folder.iterdir()}
            entry = {"detector": bundle.detector, "bundle": version, "files": files}
            state["models"][version] = entry | {"gate": None, "withdrawn": False}
        state["production"] = "v1"
    return registry


@contextmanager
def _service(
    registry: Registry, cores: Sequence[int]
) -> Iterator[tuple[Callable[[bytes], Reply], str, psutil.Process]]:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    with (
        served("-C", registry.workspace.root, "serve", before=pinned) as (url, process),
        httpx.Client(timeout=300, trust_env=False, limits=httpx.Limits()) as client,
    ):

        def post(content: bytes) -> Reply:
            started = time.perf_counter()
            answer = client.post(f"{url}/predict", files={"file": content})
            return Reply(answer.status_code, time.perf_counter() - started, answer.json())

        yield post, url, psutil.Process(process.pid)


def _latency(post: Callable[[bytes], Reply], files: Sequence[Path], registry: Registry) -> Figures:
    """One request at a time, in turn with the same file scored in this process."""
    predictor, here, there = Predictor(Bundle.load(registry.folder("v1"))), 0.0, 0.0
    predictor.predict(files[0])
    for file in [*files, *files]:
        seconds, answer = timed(lambda file=file: predictor.predict(file))
        reply = post(file.read_bytes())
        assert reply.body["score"] == answer["score"]
        here, there = here + seconds, there + reply.seconds
    return {"seconds": there / len(files) / 2, "in_process_seconds": here / len(files) / 2, "ratio": there / here}


def _throughput(post: Callable[[bytes], Reply], clips: Sequence[bytes], cores: int) -> Figures:
    """With the queue never empty. On one core the load generator has the other; on two, its time is taken off."""
    with ThreadPoolExecutor(2 * cores) as pool:
        list(pool.map(post, clips[: 2 * cores]))
        used, requests = time.process_time(), [*clips] * ROUNDS * cores
        seconds, replies = timed(lambda: list(pool.map(post, requests)))
    assert {reply.status for reply in replies} == {200}
    generator = (time.process_time() - used) / cores if cores > 1 else 0
    return {"per_second": len(requests) / seconds, "net": len(requests) / (seconds - generator)}


def _memory(post: Callable[[bytes], Reply], clips: Sequence[bytes], process: psutil.Process, scratch: Path) -> Figures:
    """Of every 20 requests one is real footage, four are bad, one has no face, and the rest are short drawn clips."""
    for number in range(7):
        write_pair(scratch / "drawn", number)
    write_video(scratch / "blank.mp4", [np.zeros((240, 320, 3), "uint8")] * 9)
    small = [path.read_bytes() for path in [*(scratch / "drawn").glob("*/*.mp4"), scratch / "blank.mp4"]]
    bad = [b"", b"words", os.urandom(200_000), clips[0][:3000]]
    mix = itertools.chain.from_iterable([clip, *bad, *small] for clip in itertools.cycle(clips))
    statuses, mebibytes = Counter[int](), []
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            statuses.update(reply.status for reply in pool.map(post, itertools.islice(mix, REQUESTS // 10)))
            mebibytes.append(sum(child.memory_full_info().pss for child in process.children(recursive=True)) / 2**20)
    return {"statuses": statuses, "mib_after_each_100": mebibytes, "growth": max(mebibytes) / mebibytes[0] - 1}


def _swaps(post: Callable[[bytes], Reply], clips: Sequence[bytes], url: str, registry: Registry) -> Figures:
    """Ten, with every worker busy. The sixth is to a bundle that is damaged just after its promotion."""
    replies, ended, delays, commands = list[Reply](), threading.Event(), [], []

    def status() -> dict[str, Any]:
        return httpx.get(f"{url}/api/status", trust_env=False, verify=False).json()

    def send() -> None:
        for clip in itertools.takewhile(lambda _: not ended.is_set(), itertools.cycle(clips)):
            replies.append(post(clip))

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send) for _ in range(4)]
        try:
            for version in ["v2", "v1", "v2", "v1", "v2", "v3", "v1", "v2", "v1", "v2"]:
                if version == "v3":
                    (registry.folder(version) / "weights.safetensors").write_bytes(b"cut short")
                    with registry.changing() as state:
                        state["production"] = version
                    wait_for(lambda: status()["problems"], 60)
                    assert status()["model"] == "v2"
                    continue
                command = [*REELGATE, "-C", registry.workspace.root, "promote", version, "--force", "--reason", "load"]
                commands.append(
                    timed(lambda command=command: subprocess.run(command, check=True, capture_output=True))[0]
                )
                delays.append(timed(lambda version=version: wait_for(lambda: status()["model"] == version, 60))[0])
        finally:
            ended.set()
    for sender in senders:
        sender.result()
    return {
        "statuses": Counter(reply.status for reply in replies),
        "models": Counter(reply.body.get("model") for reply in replies),
        "slowest_swap_seconds": max(delays),
        "slowest_promote_seconds": max(commands),
    }


def _overload(post: Callable[[bytes], Reply], clips: Sequence[bytes]) -> Figures:
    """Five times as many clients as the workers and the queue hold, for half a minute. Each obeys Retry-After."""
    clients, deadline = 5 * (2 + ServingSettings().queue), time.monotonic() + 30

    def send(number: int) -> list[Reply]:
        replies = []
        while time.monotonic() < deadline:
            replies.append(post(clips[number % len(clips)]))
            time.sleep(2 * (replies[-1].status == 429))
        return replies

    with ThreadPoolExecutor(clients) as pool:
        replies = [reply for own in pool.map(send, range(clients)) for reply in own]
    refusals = sorted(reply.seconds for reply in replies if reply.status == 429)
    return {
        "clients": clients,
        "statuses": Counter(reply.status for reply in replies),
        "median_refusal_seconds": statistics.median(refusals),
        "slowest_refusal_seconds": refusals[-1],
        "status_afterwards": post(clips[0]).status,
    }
