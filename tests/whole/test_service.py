import shutil
import socket
import subprocess
import sys

import httpx
import pytest

from reelgate.components.common.workspace import Workspace
from reelgate.components.release.registry import Registry
from tests.helpers import reelgate, reelgate_json


@pytest.fixture(scope="module")
def service(demo, tmp_path_factory):
    root = shutil.copytree(demo.root, tmp_path_factory.mktemp("served") / "ws", symlinks=True)
    command = [sys.executable, "-m", "reelgate", "-C", root, "serve", "--port", "0", "--max-upload-mb", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = httpx.URL(process.stdout.readline().split()[-1])
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield root, client
        finally:
            process.terminate()
    assert process.returncode == 0
    with socket.socket() as probe:
        assert probe.connect_ex((url.host, url.port)), "the service outlived its command"


def test_it_gives_the_verdict_that_predict_gives(service, drawn):
    root, client = service
    clip = drawn / "fake/000.mp4"
    assert (client.base_url.host, client.get("/readyz").status_code) == ("127.0.0.1", 200)
    served = client.post("/predict", files={"file": ("../a.mp4", clip.read_bytes())}).json()
    assert served == reelgate_json("-C", root, "predict", clip) | {"file": "../a.mp4"}


def test_bad_requests(service, drawn):
    _, client = service
    unreadable = client.post("/predict", files={"file": ("a.mp4", b"words")})
    assert (unreadable.status_code, unreadable.json()["file"]) == (422, "a.mp4")
    assert "a.mp4: it is not a video" in unreadable.json()["error"]
    for text in (str(drawn / "fake/000.mp4"), str(client.base_url.join("/readyz"))):  # neither is opened
        assert client.post("/predict", data={"file": text}).status_code == 400
    large = client.build_request("POST", "/predict", files={"file": bytes(2**20 + 1)})
    assert client.send(large).status_code == 413
    chunked = client.post(
        "/predict", content=iter([large.read()]), headers={"content-type": large.headers["content-type"]}
    )
    assert chunked.status_code == 413


def test_a_port_in_use(service):
    root, client = service
    assert "another --port" in reelgate("-C", root, "serve", "--port", client.base_url.port, status=1).stderr


def test_it_follows_a_promotion_and_outlives_a_broken_one(service):
    root, client = service
    registry = Registry(Workspace(root))
    shutil.copytree(registry.folder("v1"), registry.folder("v2"))
    with registry.changing() as state:
        state["models"] |= dict.fromkeys(["v2", "v3"], state["models"]["v1"])
    for version in ("v2", "v3"):
        registry.promote(version, "pass", "a test", forced=True)
        assert client.get("/").json()["model"] == "v2"
    assert "v3 cannot be loaded" in reelgate("-C", root, "promote", "v1", status=1).stderr
    reelgate("-C", root, "promote", "v1", "--force", "--reason", "v3 is damaged")
    assert client.get("/").json()["model"] == "v1"
