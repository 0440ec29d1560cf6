import os
import subprocess
import sys

from reelgate.components.common.parallel import cores
from reelgate.components.data.store import Store
from tests.helpers import reelgate

SHOW = "from reelgate.components.common.environment import *; prepare_process(); print(os.environ['no_proxy'])"


def test_loopback_joins_the_hosts_that_bypass_the_proxy():
    shown = subprocess.check_output(
        [sys.executable, "-c", SHOW], env={"NO_PROXY": ".corp, localhost"} | _path(), text=True
    )
    assert shown.strip() == ".corp,localhost,127.0.0.1,::1"


def _path():
    return {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}


def test_a_batch_schedulers_grant_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert cores() == 1


def test_a_long_temporary_folder_and_another_repositorys_variables(workspace, drawn, tmp_path):
    (scratch := tmp_path / ("x" * 100)).mkdir()
    subprocess.run(["git", "init", "-q", tmp_path / "theirs"], check=True)
    variables = {"TMPDIR": str(scratch), "GIT_DIR": str(tmp_path / "theirs/.git")}
    reelgate("-C", workspace.root, "data", "add", "a", drawn, "--include", "*/000.mp4", **variables)
    assert len(Store(workspace).current()) == 2
    assert b"Data d1" in workspace.git("log")
