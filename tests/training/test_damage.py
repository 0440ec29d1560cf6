"""Files that were cut short, and decoders that crash. `python -m benchmarks faults` has the slower faults."""

import os
import signal
from dataclasses import replace

import pytest

from reelgate.components.common.worker_processes import Crash, Worker, WorkerKilledError, in_processes
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.training.jobs import CHECKPOINT, CURVE, LEARNED, OUTPUTS
from reelgate.components.training.loop import train
from reelgate.components.training.sweep import make_jobs
from tests.helpers import FACES, reelgate, reelgate_json, tiny
from tests.support.toy import CRASHES, broken_decoder


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("file", [lambda cache, video, spec: cache.crops(spec).file(video), ClipCache.record])
def test_a_clip_that_was_cut_short_is_extracted_again_and_no_other(small, file):
    workspace, videos = small
    cache, ids = ClipCache(workspace), [video.id for video in videos[:3]]
    cache.fill(ids, [FACES])
    whole = (path := file(cache, ids[1], FACES)).read_bytes()
    cut_short(path)
    assert (cache.fill(ids, [FACES]), path.read_bytes()) == (1, whole)


@pytest.mark.parametrize("name", [CHECKPOINT, CURVE, LEARNED, OUTPUTS])
def test_a_trial_with_a_file_cut_short_ends_as_an_undisturbed_one(small, tmp_path, name):
    (job,) = make_jobs(*small, tiny("durall", training={"epochs": 2, "draws": 2})[1], 0).values()
    calm, hit = (replace(job, folder=tmp_path / kind) for kind in ("calm", "hit"))
    train(calm)
    train(hit, until=1)
    hit.reset_if_damaged()
    assert len(hit.curve) == 1
    cut_short(hit.folder / name)
    hit.reset_if_damaged()
    train(hit)
    assert (hit.folder / LEARNED).read_bytes() == (calm.folder / LEARNED).read_bytes()


def test_a_crash_costs_its_own_item_and_a_kill_blames_no_file():
    results = list(in_processes(signal.raise_signal, [signal.SIGCONT, signal.SIGSEGV, signal.SIGCONT]))
    assert [isinstance(result, Crash) for result in results] == [False, True, False]
    with pytest.raises(WorkerKilledError):
        Worker("os").call(os._exit, 137)


def test_a_video_that_crashes_the_decoder_is_set_aside(workspace, drawn, tmp_path):
    (folder := tmp_path / "real").mkdir()
    (folder / "good.mp4").write_bytes((drawn / "real/000.mp4").read_bytes())
    (folder / "bad.mp4").write_bytes((drawn / "real/001.mp4").read_bytes().ljust(CRASHES, b"\0"))
    reelgate("-C", workspace.root, "data", "add", "a", folder, **broken_decoder(tmp_path))
    bad, good = reelgate_json("-C", workspace.root, "data", "show", "a")["rows"]
    assert ("crashes the decoder" in bad["aside"], good["aside"]) == (True, "")
