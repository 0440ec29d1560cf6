"""What work may count on when it runs on a cluster's node."""

import os
import tempfile
from pathlib import Path

from reelgate.components.common.code import installed_code
from reelgate.components.common.errors import ReelgateError

WORK = "REELGATE_WORK"


def work_folder(name: str = "") -> Path:
    """On this node's own disk."""
    folder = Path(os.environ.get(WORK) or Path(tempfile.gettempdir()) / f"reelgate-{os.getuid()}") / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def require_code(wanted: str) -> None:
    """Or the results would be filed under code that did not make them."""
    if installed_code() != wanted:
        raise ReelgateError(f"The Ray node {os.uname().nodename} has another version of reelgate. Install this one.")
