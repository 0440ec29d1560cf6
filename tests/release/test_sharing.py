import shutil

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.remote import Remote
from reelgate.components.common.workspace import Workspace
from reelgate.components.release.policy import GateSettings
from reelgate.components.release.registry import Registry
from reelgate.components.release.releasing import promote
from reelgate.components.release.sharing import find_place, publish, pull, read_index
from reelgate.flows.scaffold import init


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
    pull(clone := Registry(Workspace(tmp_path / "clone")), place)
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
    with_remote(other := Workspace(tmp_path / "other"), remote.url)
    shutil.copytree(registry.workspace.registry, other.registry)
    force(Registry(other), "v3")
    assert [read_index(place)["production"] for place in (publish(Registry(other)), shared[0])] == ["v3", "v1"]
    with pytest.raises(ReelgateError, match="several registries"):
        find_place(remote)
