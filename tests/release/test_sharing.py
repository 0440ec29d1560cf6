import shutil
import time

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.promotion import promote
from reelgate.components.operations.scaffold import init
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import find_place, publish, pull, read_index
from tests.helpers import reelgate


def with_remote(workspace, folder):
    (workspace.root / ".dvc/config").write_text(f"[core]\nremote = r\n['remote \"r\"']\nurl = {folder}\n")


def force(registry, version):
    promote(registry, version, GateSettings(), "a test")


@pytest.fixture
def shared(registry, tmp_path):
    """The registry's published place, and a clone's registry."""
    with_remote(registry.workspace, tmp_path / "remote")
    force(registry, "v1")
    place = publish(registry)
    registry.workspace.git("clone", ".", str(tmp_path / "clone"))
    pull(clone := Registry(WorkspaceDir(tmp_path / "clone")), place)
    return place, clone


def test_a_clone_reads_and_does_not_publish(registry, shared):
    place, clone = shared
    assert clone.read() == registry.read()
    force(clone, "v3")
    assert publish(clone) is None
    assert read_index(place)["production"] == "v1"

    force(registry, "v2")
    publish(registry)
    with pytest.raises(ReelgateError, match="has changes that"):
        pull(clone, place)
    pull(clone, place, force=True)
    assert clone.checked(clone.resolve("production")).name == "v2"
    assert len(list(clone.workspace.state.glob("registry-*/registry.json"))) == 1


def test_after_a_take_over_the_old_publisher_cannot_undo_it(registry, shared):
    place, clone = shared
    force(clone, "v3")
    publish(clone, take_over=True)
    force(registry, "v2")
    with pytest.raises(ReelgateError, match="nothing was published"):
        publish(registry)
    assert read_index(place)["production"] == "v3"


def test_pull_mends_a_damaged_model(registry, shared):
    (registry.folder("v1") / "model.json").write_text("")
    pull(registry, shared[0])
    assert "v1" in (registry.checked("v1") / "model.json").read_text()


def test_two_workspaces_can_share_a_remote(registry, shared, tmp_path):
    remote = Remote(str(tmp_path / "remote"))
    assert find_place(remote) == shared[0]
    init(tmp_path / "other")
    with_remote(other := WorkspaceDir(tmp_path / "other"), remote.url)
    shutil.copytree(registry.workspace.registry, other.registry)
    force(Registry(other), "v3")
    assert [read_index(place)["production"] for place in (publish(Registry(other)), shared[0])] == ["v3", "v1"]
    with pytest.raises(ReelgateError, match="several registries"):
        find_place(remote)


@pytest.mark.parametrize("earlier_format", [False, True])
def test_a_copy_does_not_publish_and_a_moved_workspace_takes_the_right_back(registry, shared, tmp_path, earlier_format):
    (place, _), root = shared, registry.workspace.root
    if earlier_format:
        (root / "registry/PUBLISHER").write_text("This workspace publishes the registry.\n")
        (tmp_path / place.url / "PUBLISHER").unlink()
        time.sleep(1.1)
    copy = shutil.copytree(root, tmp_path / "copy", symlinks=True)
    assert "does not publish" in reelgate("-C", copy, "promote", "v3", "--force", "--reason=a").stderr
    assert "replicas now serve v2" in reelgate("-C", root, "promote", "v2", "--force", "--reason=a").stderr

    moved = Registry(WorkspaceDir(root.rename(tmp_path / "moved")))
    force(moved, "v4")
    assert (publish(moved), read_index(place)["production"]) == (None, "v2")
    publish(moved, take_over=True)
    assert read_index(place)["production"] == "v4"


def test_a_take_over_ends_the_old_publishers_right_before_anything_else_changes(registry, shared):
    publish(shared[1], take_over=True)
    with pytest.raises(ReelgateError, match=f"{shared[1].workspace.root} has taken over"):
        publish(registry)
