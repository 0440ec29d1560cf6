import numpy as np

from reelgate.components.data import clip_cache
from reelgate.components.video.clips import read_clips
from tests.helpers import FACES, FLOW
from tests.support.unversioned import load


def test_worker_processes_cache_what_a_direct_read_gives_and_only_once(drawn, tmp_path):
    workspace, videos = load(tmp_path, drawn)
    cache, ids = clip_cache.ClipCache(workspace), [video.id for video in videos]
    assert [cache.fill(ids, [FACES, FLOW]), cache.fill(ids, [FLOW])] == [24, 0]
    for spec, direct in read_clips(workspace.video(ids[0]), [FACES, FLOW]).clips.items():
        for field in ("pixels", "faces", "times", "boxes"):
            assert np.array_equal(getattr(cache.clip(ids[0], spec), field), getattr(direct, field))
