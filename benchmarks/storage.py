"""The disk that a workspace takes after `data add`, and the cost of auditing a dataset that has not changed."""

import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.common import Figures, Setting


def storage(setting: Setting) -> Figures:
    root = setting.scratch / "storage"
    _cpu_seconds("init", root)
    adding = _cpu_seconds("-C", root, "data", "add", "ff", setting.samples / "faceforensics", "--include", "*/c23/*")
    whole, videos = _kibibytes(root), _kibibytes(root / "data/videos")
    first, again = (_cpu_seconds("-C", root, "data", "validate", "ff") for _ in range(2))
    return {
        "videos_mib": videos / 1024,
        "workspace_over_videos": whole / videos,
        "add_cpu_seconds": adding,
        "first_validate_cpu_seconds": first,
        "unchanged_validate_cpu_seconds": again,
    }


def _cpu_seconds(*arguments: str | Path) -> float:
    """Of the command and of the processes that it waits for. Decoders in the fork server are not among those."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "reelgate", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _kibibytes(folder: Path) -> int:
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0])
