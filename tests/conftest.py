import json
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from reelgate.components.common.environment import NO_TELEMETRY
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.store import Store
from reelgate.components.operations.scaffold import init
from reelgate.demo.footage import write_pair
from tests.support.servers import NO_AMAZON
from tests.support.toy import draw_pairs, toy_workspace
from tests.support.unversioned import load

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
# Two processes of tests share the cores. Ray's workers would give way to the other, and PyTorch's threads would spin.
os.environ.update(NO_TELEMETRY | NO_AMAZON, RAY_worker_niceness="0", OMP_NUM_THREADS="1")
torch.set_num_threads(1)
SLOW = ["demo", "team", "month", "toy", "small", "test_retrain", "test_insight", "test_audit"]  # fixtures and files


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture stay in one process. The slowest go first, so that both end together."""

    def group(item):
        return next((name for name in SLOW if name in (*item.fixturenames, item.path.stem)), item.path.stem)

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=lambda item: SLOW.index(group(item)) if group(item) in SLOW else len(SLOW))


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
    return WorkspaceDir.open(tmp_path / "ws")


@pytest.fixture
def toy(tmp_path):
    """A workspace that retrains faster than the demo's, and has no model yet."""
    return toy_workspace(tmp_path / "ws", draw_pairs(tmp_path / "footage", range(15))).root


@pytest.fixture
def store(workspace):
    return Store(workspace)


@pytest.fixture(scope="session")
def small(tmp_path_factory, drawn):
    """A workspace, and its 24 drawn videos split into train and val."""
    workspace, videos = load(tmp_path_factory.mktemp("small"), drawn)
    return workspace, [replace(video, split=video.split.replace("test", "val")) for video in videos]


@pytest.fixture
def webhook():
    """A server that keeps the JSON that it is sent, as long as its `status` is 200."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if server.status == 200:
                server.received.append(message)
            self.send_response(server.status)
            self.end_headers()

        def do_GET(self):
            server.received.append(self.path)
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
