"""The disk that a workspace takes after `data add`."""

import subprocess
from pathlib import Path

from benchmarks.common import Figures, Setting
from tests.support.servers import REELGATE


def storage(setting: Setting) -> Figures:
    root = setting.scratch / "storage"
    for words in (["init", root], ["data", "add", "ff", setting.samples / "faceforensics", "--include", "*/c23/*"]):
        subprocess.run([*REELGATE, "-C", root, *words], check=True, capture_output=True)
    whole, videos = _kibibytes(root), _kibibytes(root / "data/videos")
    return {"videos_mib": videos / 1024, "workspace_over_videos": whole / videos}


def _kibibytes(folder: Path) -> int:
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0])
