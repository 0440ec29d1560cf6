import json
import shutil

import numpy as np
import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import file_hash
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.erasure import list_takedown, secure
from reelgate.components.data.lookup import find_members
from reelgate.components.data.signatures import Signatures, signature, signature_of
from reelgate.components.data.takedown_plan import plan_takedown
from reelgate.components.data.takedowns import Takedowns
from reelgate.components.operations.takedown import carry_out
from reelgate.components.video.crop import resized
from tests.helpers import FACES, add, all_frames, copies, encode, reelgate, reelgate_json, remux, video
from tests.support.servers import KEYS, s3_server

FOUR = ["*/00[0-3].mp4"]


def purge(store, *names):
    return carry_out(store, plan_takedown(store, names).takedown, names, "")


@pytest.fixture
def s3(tmp_path, monkeypatch):
    if not shutil.which("rclone"):
        pytest.skip("needs rclone 1.65 or later as an S3 server")
    for name, value in (KEYS | {"AWS_MAX_ATTEMPTS": "1"}).items():
        monkeypatch.setenv(name, value)
    with s3_server(tmp_path) as server:
        yield tmp_path / "s3/bucket", server.url


def test_a_purge_reaches_every_version_the_caches_and_the_remote(store, drawn, s3):
    bucket, address = s3
    dvc, target = Dvc(store.workspace), drawn / "fake/002.mp4"
    add(store, "a", drawn, include=FOUR)
    add(store, "b", drawn, include=["*/00[2-5].mp4"])
    ClipCache(store.workspace).fill([content_id := file_hash(target)], [FACES])
    dvc.run("remote", "add", "-d", "shared", "s3://bucket/data")
    dvc.run("remote", "modify", "shared", "endpointurl", address)
    dvc.run("push", "data/videos.dvc")
    assert copies(bucket, target)

    erased = purge(store, str(target))
    assert erased.places == {
        "data/videos": 1,
        "the crops and features": 2,
        "the DVC cache": 1,
        "the remote 'shared'": 1,
    }
    assert not copies(bucket, target) + copies(store.workspace.root, target)
    assert not list(store.workspace.root.rglob(f"{content_id}*"))
    assert content_id.encode() not in (store.workspace.cache / "fingerprints.sqlite").read_bytes()
    assert all(video.id != content_id for version in store.versions() for video in store.at(version.name))
    assert copies(bucket, drawn / "real/002.mp4")
    assert "1 file left out because they show" in add(store, "a", drawn, include=FOUR).notes[-1]
    dvc.run("push", "data/videos.dvc")
    assert not copies(bucket, target)


def test_the_same_footage_stays_out_in_any_form_and_whatever_is_deleted(store, drawn, tmp_path):
    workspace, target, later = store.workspace, drawn / "real/001.mp4", tmp_path / "later/real"
    early = remux(target, tmp_path / "early/real/copy.mov")
    add(store, "a", drawn, include=FOUR)
    add(store, "early", early.parents[1])
    purge(store, "real/001.mp4")
    assert len(store.current()) == 7  # its copy went too, and its fake did not

    remux(target, later / "remuxed.mkv")
    encode(later / "smaller.mp4", [resized(frame, 120) for frame in all_frames(target)], options={"crf": "28"})
    shutil.copy(drawn / "real/009.mp4", later)
    for name, gone in {"b": workspace.versions, "c": workspace.records}.items():
        shutil.rmtree(gone)
        assert add(store, name, later.parent).new == 1
        assert not copies(workspace.root, later / "remuxed.mkv")


def test_signatures_tell_recordings_apart_and_a_blank_one_matches_nothing(drawn):
    signatures = [signature_of(path) for path in sorted(drawn.glob("real/*"))]
    assert [[Signatures([a]).match(b) for b in signatures] for a in signatures] == np.eye(12, dtype=bool).tolist()
    blank = signature(np.zeros((3, 24, 24), np.uint8))
    assert (len(bytes.fromhex(blank)), Signatures([blank]).match(blank)) == (96, False)


def test_a_name_can_be_a_group_a_person_or_a_column():
    videos = [
        video("own", keys="celeb:id3", group="celeb:id3"),
        video("wears his face", "fake", keys="celeb:id4", donor="celeb:id3", group="celeb:id4"),
        video("other", keys="celeb:id4", group="celeb:id4", extra='{"actor name": "a b"}'),
        video("ff", keys="ff:id4", group="ff:id4"),
    ]

    def named(name):
        return [found.id for found in find_members(videos, name)[0]]

    assert named("ID3") == named("celeb:id3") == ["own", "wears his face"]
    assert (named("Actor_Name = A  B"), named("id5")) == (["other"], [])
    with pytest.raises(ReelgateError, match="celeb:id4 or ff:id4"):
        named("id4")


def test_a_person_with_a_dry_run_a_remote_that_is_away_and_a_receipt(store, drawn, tmp_path):
    def manifest(numbers):
        rows = [f"{drawn}/{label}/00{n}.mp4,{label},p{n // 4}" for n in numbers for label in ("real", "fake")]
        (tmp_path / "list.csv").write_text("\n".join(["path,label,group", *rows]))
        return tmp_path / "list.csv"

    root, remote = store.workspace.root, tmp_path / "remote"
    add(store, "a", manifest([0, 1, 2, 4]))
    Dvc(store.workspace).run("remote", "add", "-d", "shared", str(remote))
    reelgate("-C", root, "push")
    related = reelgate("-C", root, "data", "purge", "real/000.mp4", "--dry-run").stdout.partition("These stay")[2]
    assert (related.count(".mp4"), len(store.current()), Takedowns.of(store.workspace).ids) == (5, 8, set())

    remote.rename(tmp_path / "unmounted")
    receipt = reelgate_json("-C", root, "data", "purge", "P0", "fake/004.mp4", "--yes", "--reason=asked", status=1)
    assert (len(receipt["videos"]), list(receipt["unreached"])) == (7, ["shared"])
    assert receipt["related"] == [f"{drawn}/real/004.mp4"]
    assert [warning["kind"] for warning in reelgate_json("-C", root, "status")["warnings"]] == ["unerased"]
    (tmp_path / "unmounted").rename(remote)
    reelgate("-C", root, "push")
    assert not copies(remote, drawn / "real/001.mp4")
    assert add(store, "b", manifest([3, 5])).new == 2  # footage of that person that was never seen stays out too

    reelgate("-C", root, "data", "relabel", "real/005.mp4", "fake", "--reason", "a swap", REELGATE_ACTOR="ops")
    told = reelgate("-C", root, "history").stdout
    assert "Purged P0, fake/004.mp4 (7 videos): asked" in told
    assert f"ops\n  {drawn}/real/005.mp4 was relabelled fake in d4: a swap" in told


def test_a_purge_that_was_killed_is_finished_and_one_of_format_2_still_holds(store, drawn):
    add(store, "a", drawn, include=FOUR)
    list_takedown(store.workspace, plan_takedown(store, ["real/000.mp4"]).takedown)
    memory = json.loads(store.workspace.memory.read_text()) | {"purged": [file_hash(drawn / "real/004.mp4")]}
    store.workspace.memory.write_text(json.dumps(memory))
    secure(store)
    assert not copies(store.workspace.root, drawn / "real/000.mp4")
    assert add(store, "a", drawn, include=["*/00[0-4].mp4"]).new == 1

    purge(store, str(drawn / "real/004.mp4"))  # which gives it a signature, and erases nothing more
    copy = remux(drawn / "real/004.mp4", store.workspace.root.parent / "copy.mkv")
    assert (len(store.current()), Takedowns.of(store.workspace).cover_file("another id", copy)) == (8, True)
