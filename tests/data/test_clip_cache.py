import os
import shutil

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import write_json
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.transfer import Transfer
from reelgate.components.video.clips import read_clips
from reelgate.components.video.crop_file import Crops, add_crops, packed
from reelgate.components.video.finder import Finder
from tests.helpers import FACES, FLOW, all_frames, encode, talking
from tests.support.unversioned import load


def test_worker_processes_cache_what_a_direct_read_gives_and_only_once(drawn, tmp_path):
    workspace, videos = load(tmp_path, drawn)
    cache, ids = ClipCache(workspace), [video.id for video in videos]
    assert [cache.fill(ids, [FACES, FLOW]), cache.fill(ids, [FLOW])] == [24, 0]
    for spec, direct in read_clips(workspace.video(ids[0]), [FACES, FLOW]).clips.items():
        for field in ("pixels", "faces", "times", "boxes"):
            assert np.array_equal(getattr(cache.clip(ids[0], spec), field), getattr(direct, field))


@given(arrays(np.uint8, (3, 32, 32, 3)))
def test_any_pictures_come_back_exactly(tmp_path_factory, pictures):
    crops = Crops(tmp_path_factory.mktemp("crops"), FACES.model_copy(update={"size": 32}))
    add_crops(crops.file("a"), {crops.spec: packed(pictures)})
    assert np.array_equal(crops.read("a", np.array([2, 0, 2])), pictures[[2, 0, 2]])


def test_a_crop_is_stored_once_for_all_intervals_and_damage_is_made_good(drawn, tmp_path):
    workspace, (video, *_) = load(tmp_path, drawn, ["*/000.mp4"])
    cache, sparse = ClipCache(workspace), FACES.model_copy(update={"interval": 4})
    cache.fill([video.id], [FACES])
    size, dense = (file := cache.crops(FACES).file(video.id)).stat().st_size, cache.clip(video.id, FACES).pixels
    cache.fill([video.id], [sparse])
    assert np.array_equal(cache.clip(video.id, sparse).pixels, dense[::2])
    assert list(cache.root.rglob("*.safetensors")) == [file]
    assert file.stat().st_size < 1.02 * size < 0.6 * dense.nbytes

    os.truncate(file, size // 2)
    assert cache.fill([video.id], [FACES]) == 1
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    with pytest.raises(ReelgateError, match="was damaged, and is deleted"):
        cache.clip(video.id, FACES)
    assert cache.fill([video.id], [FACES]) == 1
    assert np.array_equal(cache.clip(video.id, FACES).pixels, dense)


def test_the_stored_landmarks_are_at_the_drawn_eyes(small):
    workspace, (video, *_) = small
    (cache := ClipCache(workspace)).fill([video.id], [FACES])
    crops = cache.crops(FACES)
    for crop, (left, right, *_) in zip(
        crops.read(video.id), crops.landmarks(video.id).round().astype(int), strict=True
    ):
        cheek = crop[left[1] + 12, left[0]].mean()
        assert all(crop[y - 2 : y + 3, x - 2 : x + 3].mean(axis=2).min() < cheek / 2 for x, y in (left, right))


def test_workspaces_that_share_a_remote_add_to_each_others_crop_files(drawn, tmp_path):
    transfer, specs = Transfer(Remote(str(tmp_path / "remote"))), [FACES, FACES.model_copy(update={"interval": 3})]
    for spec in specs:
        workspace, (video, *_) = load(tmp_path / str(spec.interval), drawn, ["*/000.mp4"])
        (cache := ClipCache(workspace)).fill([video.id], [spec])
        cache.send(video.id, [spec], transfer)
    (third := ClipCache(WorkspaceDir(tmp_path / "third"))).bring(video.id, specs, transfer)
    for spec, direct in read_clips(workspace.video(video.id), specs).clips.items():
        assert np.array_equal(third.clip(video.id, spec).pixels, direct.pixels)


def two_streams(path, frames):
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("mpeg4", 25, width=160, height=160) for _ in range(2)]
        for stream in streams:
            for frame in [*(av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames), None]:
                container.mux(stream.encode(frame))


RELEASED = {
    "plain.mp4": (True, lambda path, frames: encode(path, frames)),
    "plain.jpg": (True, lambda path, frames: Image.fromarray(frames[0]).save(path)),
    "interlaced.mp4": (False, lambda path, frames: encode(path, frames, options={"flags": "+ildct+ilme"})),
    "two.mkv": (False, two_streams),
    "clear.png": (False, lambda path, frames: Image.fromarray(frames[0]).convert("RGBA").save(path)),
    "phone.heic": (False, lambda path, frames: Image.fromarray(frames[0]).save(path)),
    "moving.webp": (
        False,
        lambda path, frames: (p := [*map(Image.fromarray, frames)])[0].save(path, append_images=p, save_all=True),
    ),
}


@pytest.mark.parametrize("name", [*RELEASED, "tight.png"])
def test_the_first_releases_clips_are_taken_over_only_where_today_gives_the_same(tmp_path, name, request):
    if name in RELEASED:
        taken, write = RELEASED[name]
        write(source := tmp_path / name, talking(1, 4))
    else:
        taken, pictures = False, sorted((request.getfixturevalue("samples") / "dfdc-faces").rglob("*.jpg"))
        source = next(path for path in pictures if is_tight(path))
    cache = ClipCache(WorkspaceDir(tmp_path / "ws"))
    (video := cache.workspace.video("ab")).parent.mkdir(parents=True)
    shutil.copyfile(source, video)
    # As that release wrote them, under the name that it gave this input. No face is black, so these can be told.
    (folder := cache.root / "ee3a02105bb7b69e").mkdir(parents=True)
    np.save(folder / "ab.npy", np.zeros((1, 64, 64, 3), np.uint8))
    record = {"faces": [0], "times": [0.04], "boxes": [[0, 0, 9, 9]], "runs": [0], "sampled": 1, "broken": 0}
    write_json(folder / "ab.json", record | {"notes": []})

    cache.fill(["ab"], [FACES, FLOW])
    assert cache.clip("ab", FACES).pixels.any() != taken
    assert cache.has("ab", FLOW)
    assert not list(folder.iterdir())


def is_tight(path):
    (finder := Finder({0}, False)).find(0, all_frames(path)[0])
    return finder.found_tight_crop
