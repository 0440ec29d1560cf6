import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub.constants import HF_HOME
from playwright.sync_api import expect, sync_playwright

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.layers.trunks import Trunk, TrunkSpec
from reelgate.demo.footage import write_pair
from tests.helpers import reelgate
from tests.support.servers import served
from tests.support.toy import broken_decoder
from tests.whole.browser import TOKEN

# A network namespace with loopback alone, in which every attempt to connect is recorded.
SEALED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
TRACED = ["strace", "--follow-forks", "--seccomp-bpf", "-qq", "--trace=connect,bind", "--signal=none", "-o"]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's result and workspace. Tests that change a workspace take a copy.

    REELGATE_DEMO names a folder in which it is kept between runs, which saves minutes while working on one test.
    """
    folder = Path(os.environ.get("REELGATE_DEMO") or tmp_path_factory.mktemp("demo"))
    if not (folder / "result.json").exists():
        run_demo(folder)
    result, trace = json.loads((folder / "result.json").read_text()), folder / "trace"
    return SimpleNamespace(root=folder / "a space", result=result, home=folder / "home", trace=trace.exists() and trace)


def run_demo(folder):
    (folder / "home").mkdir(parents=True, exist_ok=True)
    Trunk(TrunkSpec.of("resnet18.a1_in1k", 8), pretrained=True)  # the one download
    watch = [*SEALED, *TRACED, str(folder / "trace")]
    if not all(map(shutil.which, ["unshare", "strace"])) or subprocess.run([*watch, "true"]).returncode:
        watch = []
    variables = {"HOME": str(folder / "home"), "HF_HOME": HF_HOME, "HF_HUB_OFFLINE": "1"}
    # As on a company's machine, with a proxy that refuses whatever reaches it.
    variables |= {
        "http_proxy": "http://127.0.0.1:7",
        "https_proxy": "http://127.0.0.1:7",
        "no_proxy": "",
        "NO_PROXY": "",
    }
    variables |= {"ALL_PROXY": "socks5://127.0.0.1:7", "RAY_ADDRESS": "127.0.0.1:7", "MPLBACKEND": "module://notebook"}
    (folder / "result.json").write_text(
        reelgate("demo", folder / "a space", "--json", before=watch, **variables).stdout
    )


@pytest.fixture
def copy(demo, tmp_path):
    return shutil.copytree(demo.root, tmp_path / "ws", symlinks=True)


@pytest.fixture(scope="module")
def console(demo, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    workspace = WorkspaceDir.open(shutil.copytree(demo.root, folder / "ws", symlinks=True))
    workspace.params.write_text(settings)
    for number in (700, 701):
        write_pair(folder / "new", number)
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with (
        served("-C", workspace.root, "serve", REELGATE_API_TOKEN=TOKEN, **broken_decoder(folder)) as (url, _),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield SimpleNamespace(workspace=workspace, url=url, browser=browser, new=folder / "new")


@pytest.fixture
def page(console):
    page, faults = console.browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on(
        "request",
        lambda request: console.url in request.url or request.url[:5] == "data:" or faults.append(request.url),
    )
    page.goto(console.url)
    page.get_by_label("API token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#live")).to_have_text("v1 is live")
    yield page
    page.close()
    assert not faults
