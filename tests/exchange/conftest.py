import shutil
from types import SimpleNamespace

import pytest

from reelgate.components.common.workspace import OPEN, WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.store import Store
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.exchange.importing import import_network, import_scores
from reelgate.components.registry.registry import Registry
from tests.support.foreign import SPEC, sharpness
from tests.support.toy import draw_pairs
from tests.support.unversioned import Unversioned


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A workspace with 24 drawn pairs, most of them for validation and testing."""
    folder = tmp_path_factory.mktemp("exchange")
    (workspace := WorkspaceDir(folder / "ws")).state.mkdir(parents=True)
    request = Request("ours", draw_pairs(folder / "footage", range(24)), workspace.state)
    add_dataset(Unversioned(workspace), request, shares={"train": 0.2, "val": 0.4, "test": 0.4})
    return workspace


@pytest.fixture
def site(data, tmp_path, monkeypatch):
    """A copy of that with no models, which shares its cache of crops."""
    shutil.copytree(data.root, tmp_path / "ws", ignore=shutil.ignore_patterns("cache"))
    workspace, point = WorkspaceDir(tmp_path / "ws"), OperatingPoint()
    data.cache.mkdir(exist_ok=True)
    workspace.cache.symlink_to(data.cache)
    monkeypatch.setenv(OPEN, str(workspace.root))
    registry, clips = Registry(workspace), ClipCache(workspace)

    def network(file=None, spec=SPEC, threshold=None, trained_on=()):
        if spec and "\n" in spec:
            (tmp_path / "spec.yaml").write_text(spec)
            spec = str(tmp_path / "spec.yaml")
        file = file or sharpness(tmp_path / "old.onnx")
        return import_network(registry, str(file), spec, threshold, trained_on, point, clips)

    def scores(file, threshold=None):
        return import_scores(registry, file, threshold, (), point)

    videos = Store(workspace).current()
    split = {name: [video for video in videos if video.split == name] for name in ("val", "test")}
    return SimpleNamespace(**locals(), **split)
