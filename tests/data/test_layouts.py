import io
import json
import tarfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from tests.helpers import all_frames, touch


def read(root, **request):
    return recognise(Request("d", root, root.parent, **request))


def by_name(listing, root):
    return {entry.path.relative_to(root).as_posix(): entry for entry in listing.entries}


@pytest.mark.parametrize(
    ("folder", "request_", "layout", "real", "fake"),
    [
        ("faceforensics", {"include": ["*/c23/*"]}, "faceforensics", 41, 92),
        ("faceforensics", {}, "faceforensics", 51, 132),
        ("faceforensics/manipulated_sequences/Deepfakes/c40", {}, "faceforensics", 0, 10),
        ("celeb-df", {}, "celeb-df", 17, 16),
        ("uadfv", {}, "folders", 20, 20),
        ("dfdc", {}, "dfdc", 4, 6),
    ],
)
def test_the_benchmark_samples(samples, folder, request_, layout, real, fake):
    listing = read(samples / folder, **request_)
    assert listing.layout == layout
    assert Counter(entry.label for entry in listing.entries) == Counter(real=real, fake=fake)


def test_plain_folders(tmp_path):
    touch(tmp_path, "Train/REAL/a.mp4", "Train/Fake/swap/b.MOV", "real/Validation/c.jpg", "test/fake/d.png")
    touch(tmp_path, "test/fake/._d.png", "test/fake/.DS_Store", "test/fake/Thumbs.db", "__MACOSX/real/a.mp4", "e.mp4")
    listing = read(tmp_path)
    assert {name: (e.label, e.given, e.method) for name, e in by_name(listing, tmp_path).items()} == {
        "Train/REAL/a.mp4": ("real", "train", ""),
        "Train/Fake/swap/b.MOV": ("fake", "train", "swap"),
        "real/Validation/c.jpg": ("real", "val", ""),
        "test/fake/d.png": ("fake", "test", ""),
    }
    assert listing.notes == ["1 file left out for want of a label: e.mp4"]


def test_a_root_called_test_is_a_split_only_beside_another(tmp_path):
    touch(tmp_path, "test/real/a.mp4")
    assert read(tmp_path / "test").entries[0].given == ""
    touch(tmp_path, "train/real/a.mp4")
    assert read(tmp_path / "test").entries[0].given == read(tmp_path / "test/real").entries[0].given == "test"


def test_a_label_for_a_whole_folder(tmp_path):
    touch(tmp_path, "ffhq/00000/00001.png", "mixed/fake/a.mp4")
    assert read(tmp_path / "ffhq", label="real").entries[0].label == "real"
    with pytest.raises(ReelgateError, match="no labels.*--label"):
        read(tmp_path / "ffhq")
    with pytest.raises(ReelgateError, match="labelled fake, not real"):
        read(tmp_path / "mixed", label="real")


def test_nothing_to_add(tmp_path):
    with pytest.raises(ReelgateError, match="does not exist"):
        read(tmp_path / "gone")
    with pytest.raises(ReelgateError, match="no videos or pictures"):
        read(tmp_path)
    touch(tmp_path, "real/a.mp4")
    with pytest.raises(ReelgateError, match="Nothing matches --include"):
        read(tmp_path, include=["*/c23/*"])
    with pytest.raises(ReelgateError, match="no official split"):
        read(tmp_path, official=True)


def test_faceforensics(tmp_path):
    real, fake = (
        "original_sequences/youtube/raw/videos/001.mp4",
        "manipulated_sequences/FaceSwap/c40/videos/001_870.mp4",
    )
    actor = "original_sequences/actors/c23/videos/01__hugging_happy.mp4"
    swapped = "manipulated_sequences/DeepFakeDetection/c23/videos/01_02__hugging_happy__YVGY8LOK.mp4"
    touch(tmp_path, real, fake, actor, swapped, "manipulated_sequences/FaceSwap/masks/videos/001_870.mp4")
    listing = read(tmp_path)
    found = by_name(listing, tmp_path)
    assert (found.keys(), list(listing.left_out)) == ({real, fake, actor, swapped}, ["as masks or landmarks"])
    assert (found[fake].keys, found[fake].method, found[fake].footage) == (("ff:001", "ff:870"), "FaceSwap", "ff:001")
    assert (found[swapped].keys, found[swapped].donor) == (("dfd:01",), "dfd:02")
    assert found[swapped].footage == found[actor].footage
    with pytest.raises(ReelgateError, match="--lists"):
        read(tmp_path, official=True)


def test_celeb_df_takes_labels_from_folders_and_counts_the_absent(tmp_path):
    touch(tmp_path, "Celeb-real/id1_0001.mp4", "Celeb-synthesis/id1_id2_0001.mp4", "YouTube-real/00170.mp4")
    lines = ["1 YouTube-real/00170.mp4", "0 Celeb-synthesis/id1_id2_0001.mp4", "1 Celeb-real/id9_0000.mp4"]
    (tmp_path / "List_of_testing_videos.txt").write_text("\r\n".join(lines))
    listing = read(tmp_path, official=True)
    assert [(e.label, e.given, e.donor) for e in listing.entries] == [
        ("real", "train", ""),
        ("fake", "test", "celeb:id2"),
        ("real", "test", ""),
    ]
    assert listing.absent == 1
    assert not any(entry.given for entry in read(tmp_path).entries)


def test_dfdc(tmp_path):
    a, b, c = (letter * 10 + ".mp4" for letter in "abc")
    touch(tmp_path, f"dfdc_train_part_3/{a}", f"dfdc_train_part_3/{b}", f"test/{c}")
    records = {a: {"label": "REAL"}, b: {"label": "FAKE", "original": a}, "gone.mp4": {"label": "REAL"}}
    (tmp_path / "dfdc_train_part_3/metadata.json").write_text(json.dumps(records))
    (tmp_path / "test/labels.csv").write_text(f"filename,label\n{c},1\n")
    listing = read(tmp_path)
    assert [(e.label, e.keys[0]) for e in listing.entries] == [
        ("real", f"dfdc:{a}"),
        ("fake", f"dfdc:{a}"),
        ("fake", f"dfdc:{c}"),
    ]
    assert listing.absent == 1


def test_a_labels_file_that_is_not_dfdcs_is_not_guessed_at(tmp_path):
    touch(tmp_path, "mine/a.mp4")
    (tmp_path / "mine/labels.csv").write_text("filename,label\na.mp4,1\n")
    with pytest.raises(ReelgateError, match="--fake-is"):
        read(tmp_path / "mine")


def test_a_users_own_metadata_file_does_not_lose_its_groups(tmp_path):
    touch(tmp_path, "a.mp4")
    (tmp_path / "metadata.json").write_text(json.dumps({"a.mp4": {"label": "real", "group": "ann"}}))
    with pytest.raises(ReelgateError, match="as a manifest"):
        read(tmp_path)
    assert read(tmp_path / "metadata.json").entries[0].keys == ("ann",)


def shard(path, mode, names):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as archive:
        for name, shade in names.items():
            Image.new("RGB", (64, 64), (shade,) * 3).save(picture := io.BytesIO(), "png")
            member = tarfile.TarInfo(name)
            member.size = picture.tell()
            archive.addfile(member, io.BytesIO(picture.getvalue()))


@pytest.mark.parametrize("form", ["w", "w:gz", "unpacked"])
def test_wild_deepfake(tmp_path, form):
    path = tmp_path / "wild/fake_test/7.tar.gz"
    shard(path, form.replace("unpacked", "w"), {f"7/fake/3/{n}.png": n for n in (10, 100, 9)} | {"7/fake/4/1.png": 1})
    if form == "unpacked":  # with the shard still beside it
        with tarfile.open(path) as archive:
            archive.extractall(path.parent, filter="data")
    listing = read(tmp_path / "wild", official=True)
    assert [(e.label, e.keys, e.given) for e in listing.entries] == [("fake", ("wild:fake_test/7",), "test")] * 2
    assert [np.median(frame) for frame in all_frames(listing.entries[0].packed)] == [9, 10, 100]
    assert listing.notes == []


def test_an_archive_cannot_write_outside(tmp_path):
    shard(tmp_path / "wild/real_train/1.tar.gz", "w", {"../../escaped/1.png": 1})
    with pytest.raises(ReelgateError, match="points outside"):
        read(tmp_path / "wild")
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("separator", ",;")
def test_kaggles_dfdc_faces_are_grouped_with_their_originals(tmp_path, separator):
    touch(tmp_path, "faces_224/a.jpg", "faces_224/b.jpg")
    rows = ["videoname,label,original", "a.mp4,REAL,", "b.mp4,Fake,a.mp4", "gone.mp4,REAL,"]
    (tmp_path / "metadata.csv").write_text("\n".join(rows).replace(",", separator))
    listing = read(tmp_path)
    found = [(entry.path.name, entry.label, entry.keys) for entry in listing.entries]
    assert (found, listing.absent) == ([("a.jpg", "real", ("dfdc:a.mp4",)), ("b.jpg", "fake", ("dfdc:a.mp4",))], 1)


def test_celeb_df_plus_plus(tmp_path):
    swap, talk = "FaceSwap/InSwapper/id0_id1_0000.mp4", "TalkingFace/SadTalker/id0_0000_test_id08701_aB3-x.mp4"
    touch(tmp_path, "Celeb-real/id0_0000.mp4", f"Celeb-synthesis/{swap}", f"Celeb-synthesis/{talk}")
    (tmp_path / "List_of_testing_videos.txt").write_text(f"0 Celeb-synthesis/{talk}\n")
    entries = read(tmp_path, official=True).entries
    assert [(e.method, e.donor, e.given) for e in entries] == [
        ("", "", "train"),
        ("InSwapper", "celeb:id1", "train"),
        ("SadTalker", "", "test"),
    ]
    assert {(e.keys, e.footage) for e in entries} == {(("celeb:id0",), "celeb:id0_0000")}


def test_dfdc_preview(tmp_path):
    source, swapped = "original_videos/10/10_A_001.mp4", "method_A/10/10_A/11_10_A_001.mp4"
    touch(tmp_path, source, swapped)
    real = {"label": "real", "set": "test", "source_video": None, "swapped_id": None, "target_id": None}
    fake = real | {"label": "FAKE", "source_video": source, "swapped_id": 11, "target_id": "10"}
    (tmp_path / "dataset.json").write_text(json.dumps({source: real, swapped: fake, "gone.mp4": real}))
    listing = read(tmp_path)
    assert [(e.label, e.method, e.donor) for e in listing.entries] == [
        ("real", "", ""),
        ("fake", "method_A", "dfdcp:11"),
    ]
    assert ({(e.keys, e.footage, e.given) for e in listing.entries}, listing.absent) == (
        {(("dfdcp:10",), "dfdcp:10_A_001", "test")},
        1,
    )


@pytest.mark.parametrize("separator", [",", ";"])
def test_fakeavceleb_goes_by_the_picture(tmp_path, separator):
    kinds = {"RealVideo-RealAudio": "real", "RealVideo-FakeAudio": "rtvc", "FakeVideo-FakeAudio": "wav2lip"}
    touch(tmp_path, *(f"{kind}/African/men/id00076/00109.mp4" for kind in kinds))
    rows = [
        "source,method,type,path,",
        *(f"id00076,{method},{kind},00109.mp4,x/{kind}" for kind, method in kinds.items()),
    ]
    (tmp_path / "meta_data.csv").write_text("\n".join(rows).replace(",", separator))
    listing = read(tmp_path)
    assert [(e.label, e.method) for e in listing.entries] == [("fake", "wav2lip"), ("real", "")]
    assert len({entry.keys for entry in listing.entries}) == 1
    assert listing.notes[0].startswith("1 file left out because only the sound is forged")


def test_lav_df_and_av_deepfake1m_keep_the_periods_of_the_picture(tmp_path):
    touch(
        tmp_path, "lav/dev/0.mp4", "lav/dev/1.mp4", "lav/dev/2.mp4", "av/val/id1/x/1/real.mp4", "av/val/id1/x/1/a.mp4"
    )
    real = {"split": "dev", "fake_periods": [], "modify_video": False, "modify_audio": False, "original": None}
    forged = real | {"fake_periods": [[2, 3.5]], "original": "dev/0.mp4"}
    items = [real, forged | {"modify_video": True}, forged | {"modify_audio": True}]
    for name in ("metadata.json", "metadata.min.json"):
        (tmp_path / "lav" / name).write_text(
            json.dumps([item | {"file": f"dev/{n}.mp4"} for n, item in enumerate(items)])
        )
    real = {"file": "id1/x/1/real.mp4", "split": "val", "original": "vox/id1/x/1.mp4", "modify_type": "real"}
    forged = {"modify_type": "both_modified", "fake_segments": [[0, 9]], "visual_fake_segments": [[2.0, 3.5]]}
    (tmp_path / "av/val_metadata.json").write_text(json.dumps([real, real | forged | {"file": "id1/x/1/a.mp4"}]))
    for root in ("lav", "av", "lav/metadata.json"):
        entries = read(tmp_path / root).entries
        assert [(e.label, e.periods, e.given) for e in entries] == [("real", "", "val"), ("fake", "2.000-3.500", "val")]
        assert entries[0].keys == entries[1].keys


@pytest.mark.parametrize("written", ["[[2, 3.5], [7, 8]]", "7-8; 2-3.5", "2,0 – 3,5 7-8", "(2.0,3.5),(7,8)"])
def test_periods_as_people_write_them(tmp_path, written):
    touch(tmp_path, "a.mp4")
    (file := tmp_path / "list.csv").write_text(f'path,label,Fake Periods\na.mp4,fake,"{written}"')
    assert read(file).entries[0].periods == "2.000-3.500 7.000-8.000"
    file.write_text("path,label,fake_periods\na.mp4,fake,0:02-0:03")
    with pytest.raises(ReelgateError, match="line 2: '0:02-0:03' is no list of periods"):
        read(file)
