import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.common import load
from reelgate.components.common.workspace import NO_TELEMETRY, Workspace
from reelgate.components.data.store import Store
from reelgate.demo.footage import write_pair
from reelgate.flows.scaffold import init

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
os.environ.update(NO_TELEMETRY, AWS_EC2_METADATA_DISABLED="true")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture stay in one process."""
    for item in items:
        shared = next((name for name in ("demo", "small") if name in item.fixturenames), item.path.stem)
        item.add_marker(pytest.mark.xdist_group(shared))


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("REELGATE_SAMPLES", "none")).absolute()
    if not (folder / "awkward").is_dir():
        pytest.skip("REELGATE_SAMPLES does not name the folder of sample footage")
    return folder.resolve()


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """real/000.mp4 to real/011.mp4, and a fake of each."""
    folder = tmp_path_factory.mktemp("drawn")
    for number in range(12):
        write_pair(folder, number)
    return folder


@pytest.fixture
def workspace(tmp_path):
    init(tmp_path / "ws")
    return Workspace.open(tmp_path / "ws")


@pytest.fixture
def store(workspace):
    return Store(workspace)


@pytest.fixture(scope="session")
def small(tmp_path_factory, drawn):
    """A workspace, and its 24 drawn videos split into train and val."""
    workspace, videos = load(tmp_path_factory.mktemp("small"), drawn)
    return workspace, [replace(video, split=video.split.replace("test", "val")) for video in videos]
