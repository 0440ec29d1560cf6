"""Leave no process or scratch folder behind, even after kill -9.

Whatever this process starts inherits a mark in its environment. A small guard process waits for its pipe to close,
which it does however we end, and then ends everything that bears the mark, and their children.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

MARK = "REELGATE_RUN_"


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
        family = set(marked)
        for process in marked:  # Ray's workers write their titles over their environment, and so lose the mark
            with suppress(psutil.Error):
                family.update(process.children(recursive=True))
        for process in family:
            with suppress(psutil.Error):
                if __file__ not in process.cmdline():  # another guard has its own work to finish
                    process.kill()


@cache
def _guard() -> tuple[str, subprocess.Popen]:
    mark = MARK + uuid.uuid4().hex
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of a signal to our whole group
        text=True,
        # It bears no mark itself, or the guard of whoever started us would end it before it is done.
        env={name: value for name, value in os.environ.items() if not name.startswith(MARK)},
    )
    os.environ[mark] = "1"
    return mark, process


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # supervisors send it to a whole family
    folders = [json.loads(line) for line in sys.stdin]
    end_marked(sys.argv[1])
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
