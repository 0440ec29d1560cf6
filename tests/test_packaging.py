import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations.scaffold import init
from tests.helpers import ROOT


def source_files():
    for folder, _, names in os.walk(ROOT / "src/reelgate", followlinks=True):
        if "__pycache__" not in folder:
            yield from (os.path.relpath(f"{folder}/{name}", ROOT / "src") for name in names)


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [name.removesuffix("/__init__.py").replace("/", ".") for name in source_files() if "__init__" in name]
    assert sorted(listed) == sorted(found)


def test_a_wheel_from_the_sdist_holds_every_file(tmp_path):
    for name in ("src", "components", "flows", "serving"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("reelgate/")} == set(source_files())


@pytest.mark.parametrize("name", ["dvc.yaml", ".dvc/config", ".dvcignore", ".reelgate/workspace.json"])
def test_the_checkout_is_a_workspace_like_any_other(workspace, name):
    assert (ROOT / name).read_text() == (workspace.root / name).read_text()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(ReelgateError, match="params.yaml exists"):
        init(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


def test_a_workspace_from_a_later_release_is_refused(workspace):
    workspace.marker.write_text('{"format": 99}')
    with pytest.raises(ReelgateError, match="Upgrade reelgate"):
        WorkspaceDir.open(workspace.root)


def test_help_imports_nothing_heavy():
    code = "import sys, reelgate.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "pydantic", "prefect", "dvc", "ray", "bentoml"} & set(loaded)
