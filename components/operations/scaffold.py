"""Make a workspace, and keep its links to the installed code right."""

import shutil
import subprocess
from pathlib import Path

from reelgate.components.common.code import COMPONENTS
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, write_text
from reelgate.components.common.workspace import OWN_REPOSITORY, WorkspaceDir
from reelgate.components.data.suite import DEFAULT_SUITE, SUITE_FILE

TEMPLATES = Path(__file__).parent / "templates"
FILES = {"dvc.yaml": "dvc.yaml", "params.yaml": "params.yaml", ".dvc/config": "dvc-config"}
IGNORES = {".gitignore": "gitignore", ".dvcignore": "dvcignore", ".dvc/.gitignore": "dvc-gitignore"}


def init(folder: Path) -> bool:
    """False if it is a workspace already."""
    workspace = WorkspaceDir(folder)
    root = workspace.root
    if workspace.marker.exists():
        link_code(workspace)
        _write_suite(root)
        return False
    if root.exists() and not root.is_dir():
        raise ReelgateError(f"{root} is a file. Name a folder for the workspace.")
    for name in [
        *FILES,
        SUITE_FILE,
        "data/manifest.csv",
        "data/videos",
        "data/versions",
        "pipeline",
        "records",
        "registry",
        "reports",
        "traffic",
    ]:
        if (root / name).exists():
            raise ReelgateError(f"{root / name} exists, and a workspace needs that name. Choose another folder.")
    if not shutil.which("git"):
        raise ReelgateError("DVC needs git, which is not installed. Install git.")
    for name, template in FILES.items():
        write_text(root / name, (TEMPLATES / template).read_text())
    _write_suite(root)
    for name, template in IGNORES.items():
        theirs = (root / name).read_text() + "\n" if (root / name).exists() else ""
        write_text(root / name, theirs + (TEMPLATES / template).read_text())
    if not (root / ".git").exists():
        for command in (["init", "--quiet"], ["config", OWN_REPOSITORY, "true"]):
            subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)
    link_code(workspace)
    workspace.mark()
    return True


def _write_suite(root: Path) -> None:
    if not (root / SUITE_FILE).exists():
        write_text(root / SUITE_FILE, DEFAULT_SUITE.read_text())


def link_code(workspace: WorkspaceDir) -> None:
    """The first stage depends on these links, which is how DVC notices an upgrade or an edit of reelgate."""
    for name in ("components", "flows"):
        link, target = workspace.state / "code" / name, COMPONENTS.parent / name
        if link.resolve() != target:
            with atomic(link) as scratch:
                scratch.symlink_to(target)
