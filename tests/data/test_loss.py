import shutil

import pytest

from reelgate.components.common.errors import LostError
from reelgate.components.common.files import file_hash
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.registry.recovery import losses, recover, write_off
from reelgate.components.registry.registry import Registry
from tests.helpers import add, reelgate


@pytest.fixture
def folder(store, drawn, tmp_path):
    """Four videos are in the workspace, and their originals are gone."""
    folder = shutil.copytree(drawn, tmp_path / "clips")
    add(store, "a", folder, include=["*/00[01].mp4"])
    return folder.rename(tmp_path / "elsewhere")


def whole(store):
    return all(file_hash(store.workspace.video(content_id)) == content_id for content_id in store.held())


def cut(path):
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:100])


def test_deleted_data_comes_back_from_the_cache_before_anything_is_recorded(store, folder):
    store.split_and_save([], "remove a")  # an earlier version needs them too
    for gone in (store.workspace.videos, store.workspace.versions):
        shutil.rmtree(gone)
    store.workspace.manifest.unlink()
    assert add(store, "b", folder, include=["*/002.mp4"]).version.name == "d3"
    Dvc(store.workspace).run("gc", "--workspace", "--force")
    shutil.rmtree(store.workspace.videos)
    Dvc(store.workspace).run("checkout", "data/videos.dvc")
    assert (len(store.held()), whole(store)) == (6, True)


def test_a_video_that_was_cut_short_is_found_and_never_committed(store, folder, tmp_path):
    registry, first = Registry(store.workspace), store.current()[0]
    cut(store.workspace.video(first.id))  # and with it the same file in DVC's cache
    assert losses(registry).videos == {first.id: first.path}
    with pytest.raises(LostError, match=rf"{first.path}.*reelgate recover"):
        add(store, "b", folder, include=["*/002.mp4"])
    assert len(store.versions()) == 1

    folder.rename(tmp_path / "clips")
    assert not recover(registry)
    assert whole(store)


def test_damage_that_shares_its_bytes_with_the_cache_is_repaired_from_the_remote(store, folder, tmp_path):
    (dvc := Dvc(store.workspace)).run("remote", "add", "-d", "shared", str(tmp_path / "remote"))
    dvc.run("push")
    cut(stored := store.workspace.video(store.current()[0].id))
    assert not recover(Registry(store.workspace))
    assert whole(store)
    assert stored.samefile(dvc.cached(store.workspace.videos)[stored])


def test_a_pull_says_so_if_the_last_change_was_never_pushed(store, folder, tmp_path):
    Dvc(store.workspace).run("remote", "add", "-d", "shared", str(tmp_path / "remote"))
    reelgate("-C", store.workspace.root, "push")
    add(store, "b", folder, include=["*/002.mp4"])
    store.workspace.git("clone", ".", str(clone := tmp_path / "clone"))
    assert "The remote lacks the data" in reelgate("-C", clone, "pull", status=1).stderr
    WorkspaceDir(clone).git("checkout", "HEAD~1", "--", "data")
    reelgate("-C", clone, "pull")
    assert len(Store(WorkspaceDir(clone)).current()) == 4


def test_what_is_given_up_leaves_the_data_and_can_be_added_again(store, folder):
    registry, first = Registry(store.workspace), store.current()[0]
    store.workspace.video(first.id).unlink()
    shutil.rmtree(store.workspace.root / ".dvc/cache")
    write_off(registry, recover(registry))
    assert (len(store.current()), bool(losses(registry))) == (3, False)
    with pytest.raises(LostError):
        store.restore("d1")
    add(store, "a", folder, include=["*/00[01].mp4"])
    store.restore("d1")
    assert whole(store)
