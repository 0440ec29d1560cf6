import json
import os
import shutil
import subprocess

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import file_hash
from reelgate.components.data import intake
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.lookup import identify
from tests.helpers import FACES, FLOW, add, copies


@pytest.fixture
def folder(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "clips")


def test_the_originals_are_left_alone_and_each_video_is_stored_once(store, folder):
    def state():
        return {p: (file_hash(p), (s := p.stat()).st_mode, s.st_nlink, s.st_mtime_ns) for p in folder.rglob("*.mp4")}

    before = state()
    add(store, "a", folder)
    assert state() == before
    assert len({copy.stat().st_ino for copy in copies(store.workspace.root, folder / "real/000.mp4")}) == 1
    assert len({video.group for video in store.current()}) == 12


def test_second_copies_from_an_earlier_release_are_freed_unless_the_team_asked_for_copies(store, folder):
    def files_on_disk():
        return len({copy.stat().st_ino for copy in copies(store.workspace.root, folder / "real/000.mp4")})

    (config := store.workspace.root / ".dvc/config.local").write_text("[cache]\ntype = copy")
    add(store, "a", folder, include=["real/000.mp4"])
    assert files_on_disk() == 2
    config.unlink()
    add(store, "a", folder, include=["real/001.mp4"])
    assert files_on_disk() == 1


def test_versions_can_be_restored_by_reelgate_and_by_dvc(store, folder):
    add(store, "a", folder, include=["*/00?.mp4"])
    first = store.current()
    assert add(store, "a", folder).new == 4
    assert set(first) < set(store.current())
    assert add(store, "a", folder).version.name == "d2"  # nothing new, so no new version
    shutil.rmtree(folder)

    subprocess.run(["git", "checkout", "-q", "HEAD~1", "--", "data"], cwd=store.workspace.root, check=True)
    Dvc(store.workspace).run("checkout", "--force", "--allow-missing")
    assert store.current() == first
    subprocess.run(["git", "checkout", "-q", "HEAD", "--", "data"], cwd=store.workspace.root, check=True)
    Dvc(store.workspace).run("checkout", "--force", "--allow-missing")

    assert store.restore("d1").name == "d3"
    assert (store.current(), store.version_in_use()) == (first, "d1")
    store.restore("d2")
    assert all(file_hash(store.workspace.video(video.id)) == video.id for video in store.current())


def test_a_corrected_label_is_a_version_and_outlasts_adding_again(store, folder):
    add(store, "a", folder)
    content_id = identify(store.current(), "real/003.mp4")
    with pytest.raises(ReelgateError, match="fits 2 videos"):
        identify(store.current(), "003.mp4")
    store.relabel(content_id, "fake")
    add(store, "a", folder)
    before, after = (next(v for v in videos if v.id == content_id) for videos in (store.at("d1"), store.current()))
    assert (before.label, after.label, after.split) == ("real", "fake", before.split)


def test_a_moved_folder_is_not_added_twice(store, folder):
    add(store, "a", folder)
    splits = {video.id: video.split for video in store.current()}
    assert add(store, "a", folder.rename(folder.with_name("moved"))).new == 0
    assert {video.id: video.split for video in store.current()} == splits


def test_a_leak_that_the_user_corrects_is_gone_after_adding_again(store, folder, tmp_path):
    for number in range(6):
        for label in ("real", "fake"):
            split = "test" if number < 2 and (number, label) != (0, "fake") else "train"
            (tmp_path / "own" / split / label).mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / label / f"00{number}.mp4", tmp_path / "own" / split / label)
    add(store, "a", tmp_path / "own")
    assert sum(bool(video.twin) for video in store.current()) == 2
    (tmp_path / "own/train/fake/000.mp4").rename(tmp_path / "own/test/fake/000.mp4")
    add(store, "a", tmp_path / "own")
    assert (len(store.current()), any(video.twin for video in store.current())) == (12, False)


def test_a_new_dfdc_part_costs_only_its_own_videos(store, drawn, tmp_path, monkeypatch):
    def part(number):
        (into := tmp_path / f"dfdc/dfdc_train_part_{number}").mkdir(parents=True)
        records = {
            f"r{number}.mp4": {"label": "REAL"},
            f"f{number}.mp4": {"label": "FAKE", "original": "absent.mp4" + str(number)},
        }
        for name, record in records.items():
            shutil.copy(drawn / record["label"].lower() / f"{2 * number + (name[0] == 'f'):03}.mp4", into / name)
        (into / "metadata.json").write_text(json.dumps(records))

    for number in range(5):
        part(number)
    add(store, "dfdc", tmp_path / "dfdc")
    cache = ClipCache(store.workspace)
    assert cache.fill((video.id for video in store.current()), [FACES, FLOW]) == 10
    part(5)
    hashed = []
    monkeypatch.setattr(intake, "file_hash", lambda path: hashed.append(path.name) or file_hash(path))
    add(store, "dfdc", tmp_path / "dfdc")
    assert sorted(hashed) == ["f5.mp4", "r5.mp4"]
    assert cache.fill((video.id for video in store.current()), [FACES, FLOW]) == 2
    assert len({video.group for video in store.current()}) == 6  # whole parts


def test_unreadable_files_are_set_aside_until_they_are_repaired(store, folder):
    (folder / "real/000.mp4").rename(folder / "good")
    (folder / "real/000.mp4").write_text("<html>")
    (folder / "real/empty.mp4").touch()
    (folder / "real/link.mp4").symlink_to("nowhere")
    (folder / "real/001.mp4").rename(folder / os.fsdecode(b'real/\xff,"=.mp4'))
    add(store, "a", folder)
    assert sorted(v.path.split("/")[-1] for v in store.current() if v.aside) == ["000.mp4", "empty.mp4", "link.mp4"]
    (folder / "good").replace(folder / "real/000.mp4")
    add(store, "a", folder)
    assert sum(bool(video.split) for video in store.current()) == 24 == len(store.current()) - 2
