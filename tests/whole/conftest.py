import shutil
import subprocess
from types import SimpleNamespace

import pytest
from huggingface_hub.constants import HF_HOME

from reelgate.components.layers.trunks import Trunk, TrunkSpec
from tests.helpers import reelgate_json

# A network namespace with loopback alone, in which every attempt to connect is recorded.
SEALED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
TRACED = ["strace", "--follow-forks", "--seccomp-bpf", "-qq", "--trace=connect,bind", "--signal=none", "-o"]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's result and workspace. Tests that change a workspace take a copy."""
    folder = tmp_path_factory.mktemp("demo")
    (folder / "home").mkdir()
    Trunk(TrunkSpec.of("resnet18.a1_in1k", 8), pretrained=True)  # the one download
    watch = [*SEALED, *TRACED, str(folder / "trace")]
    if not all(map(shutil.which, ["unshare", "strace"])) or subprocess.run([*watch, "true"]).returncode:
        watch = []
    variables = {"HOME": str(folder / "home"), "HF_HOME": HF_HOME, "HF_HUB_OFFLINE": "1"}
    result = reelgate_json("demo", folder / "a space", before=watch, **variables)
    return SimpleNamespace(
        root=folder / "a space", result=result, home=folder / "home", trace=watch and folder / "trace"
    )


@pytest.fixture
def copy(demo, tmp_path):
    return shutil.copytree(demo.root, tmp_path / "ws", symlinks=True)
