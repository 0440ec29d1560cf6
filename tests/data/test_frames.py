"""Videos that are kept as frames, and stills that only look like them."""

import json
from collections import Counter
from functools import cache

import numpy as np
import pytest
from PIL import Image

from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.video.clips import read_clips
from reelgate.components.video.crop import resized
from reelgate.components.video.sequences import FRAMES, pack_sequence
from tests.helpers import FACES, FLOW, add, reelgate_json, talking

pictures = cache(talking)


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def write(root, pattern, people=range(4), frames=4):
    """The same recordings under both labels."""
    for person in people:
        for label, change in (("real", 0), ("fake", 1)):
            for n, picture in enumerate(pictures(person, frames)):
                save(root / pattern.format(label=label, video=f"{person:03}", n=4 * n), picture ^ change)


def read(root, **request):
    return recognise(Request("d", root, root.parent, **request))


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{video}/{n}.png",
        "{label}/{video}/frame_{n:04}.jpg",
        "{label}/{video}/{video}_{n}.png",
        "{label}/{video}/{n}_0.png",
        "{label}/{video}_{n:03}.png",
        "{label}/clip{video}-frame{n}.png",
        "{label}/{video}.mp4_{n}.jpg",
        "{label}/frame{n}_of_{video}.png",
        "{label}/frames/{video}/{n}.png",
    ],
)
def test_the_frames_of_a_video_are_one_video_in_order(tmp_path, pattern):
    write(tmp_path, pattern)
    entries = read(tmp_path).entries
    assert Counter((entry.label, entry.method) for entry in entries) == {("real", ""): 4, ("fake", ""): 4}
    assert {tuple(number for number, _ in entry.frames) for entry in entries} == {(0, 4, 8, 12)}
    assert len({entry.keys for entry in entries}) == 4


@pytest.mark.parametrize("pattern", ["real/{0:05}.png", "real/IMG_{0}.jpg", "real/shard{1}/{0}.png"])
def test_numbered_photos_of_different_people_stay_stills_unless_told(tmp_path, pattern):
    for person in range(12):
        save(tmp_path / pattern.format(person, person // 4), pictures(person, 4)[0])
    assert [entry.frames for entry in read(tmp_path).entries] == [()] * 12
    assert all(entry.frames for entry in read(tmp_path, pictures="frames").entries)


def test_published_layouts_take_frames_in_place_of_files(tmp_path):
    write(tmp_path / "ff", "original_sequences/youtube/c23/frames/{video}/{n}.png", [1])
    write(tmp_path / "ff", "manipulated_sequences/Deepfakes/c23/frames/{video}_002/{n}.png", [1])
    write(tmp_path / "ff", "manipulated_sequences/Deepfakes/c23/masks/{video}_002/{n}.png", [1])
    listing = read(tmp_path / "ff")
    assert [(e.method, e.keys) for e in listing.entries] == [("Deepfakes", ("ff:001", "ff:002")), ("", ("ff:001",))]
    assert list(listing.left_out) == ["as masks or landmarks"]

    write(tmp_path / "celeb", "Celeb-synthesis/frames/id1_id2_0{video}/{n}.png", [1])
    assert [(e.method, e.donor) for e in read(tmp_path / "celeb").entries] == [("Celeb-synthesis", "celeb:id2")]

    write(tmp_path / "dfdc", "frames/{label}clip/{n}.png", [1])
    records = {"realclip.mp4": {"label": "REAL"}, "fakeclip.mp4": {"label": "FAKE", "original": "realclip.mp4"}}
    (tmp_path / "dfdc/metadata.json").write_text(json.dumps(records))
    assert [(e.keys, len(e.frames)) for e in read(tmp_path / "dfdc").entries] == [(("dfdc:realclip.mp4",), 4)] * 2


@pytest.mark.parametrize("row", ["{label}/{video}", "{label}/{video}.mp4", "{label}/{video}/{n}.png"])
def test_a_manifest_names_the_folder_the_video_or_each_frame(tmp_path, row):
    write(tmp_path, "{label}/{video}/{n}.png")
    rows = {
        f"{row},{{label}}".format(label=c, video=f"00{v}", n=4 * n)
        for c in ("real", "fake")
        for v in range(4)
        for n in range(4)
    }
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label", *sorted(rows)]))
    listing = read(tmp_path)
    assert ([len(entry.frames) for entry in listing.entries], listing.left_out) == ([4] * 8, {})


def test_frames_that_a_manifest_puts_in_two_splits_share_a_group(tmp_path):
    write(tmp_path, "{label}/{video}/{n}.png", [0])
    rows = [f"real/000/{4 * n}.png,real,{'test' if n % 2 else 'train'}" for n in range(4)]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,split", *rows]))
    first, second = read(tmp_path / "list.csv").entries
    assert (first.given, second.given, len(first.keys), first.keys) == ("train", "test", 1, second.keys)


def test_a_dry_run_copies_nothing_and_foretells_the_splits(store, tmp_path):
    write(folder := tmp_path / "frames", "{label}/{video}/{n}.png", range(5))
    told = reelgate_json("-C", store.workspace.root, "data", "add", "a", folder, "--dry-run")
    assert (told["version"], told["groups"], (store.workspace.root / "data").exists()) == (None, 5, False)
    add(store, "a", folder)
    assert Counter(v.split for v in store.current()) == {split: sum(n.values()) for split, n in told["splits"].items()}
    assert add(store, "a", folder).version.name == "d1"


@pytest.mark.parametrize(("numbers", "faces", "moves"), [(range(0, 60, 10), 6, False), (range(60), 30, True)])
def test_samples_of_a_video_all_count_and_only_a_whole_one_has_motion(tmp_path, numbers, faces, moves):
    frames = [resized(pictures(0, 60)[n], 160 + n % 7) for n in numbers]  # as crops that follow a face
    files = [save(tmp_path / f"{n}.png", frame) for n, frame in zip(numbers, frames, strict=True)]
    pack_sequence(zip(numbers, (file.read_bytes() for file in files), strict=True), tmp_path / "packed", FRAMES)
    clips = read_clips(tmp_path / "packed", [FACES, FLOW]).clips
    assert (len(clips[FACES].faces), bool(len(clips[FLOW].faces))) == (faces, moves)
    assert np.allclose(clips[FACES].times[1], (numbers[1] if not moves else 2) / 30)
