"""Leave no process or scratch folder behind, even after kill -9.

Whatever this process starts inherits a mark in its environment. A small guard process waits for its pipe to close,
which it does however we end, and then ends everything that bears the mark.
"""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path


def guard() -> str:
    """Start the guard, once. Returns the mark."""
    return _guard()[0]


def remove_at_end(folder: Path) -> None:
    pipe = _guard()[1].stdin
    assert pipe
    print(json.dumps(str(folder)), file=pipe, flush=True)


def end_marked(mark: str) -> None:
    import psutil

    for _ in range(3):  # one may start another while we look
        marked = [process for process in psutil.process_iter(["environ"]) if mark in (process.info["environ"] or ())]
        if not marked:
            return
        for process in marked:
            with suppress(psutil.Error):
                process.kill()


@cache
def _guard() -> tuple[str, subprocess.Popen]:
    mark = f"REELGATE_RUN_{uuid.uuid4().hex}"
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of a signal to our whole group
        text=True,
    )
    os.environ[mark] = "1"
    return mark, process


if __name__ == "__main__":
    folders = [json.loads(line) for line in sys.stdin]
    end_marked(sys.argv[1])
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
