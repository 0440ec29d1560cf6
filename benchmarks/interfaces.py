"""What each command, call of the Python API and HTTP route costs, in a small workspace and in a large one."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shlex import split

import httpx

import reelgate
from benchmarks.common import Figures, Setting, cpu_seconds, fastest
from tests.support.servers import REELGATE, served, wait_for
from tests.support.toy import PARAMS, draw_pairs

# Each can run after those before it. The detector is a cheap one, which leaves the cost of the command itself.
COMMANDS = """
init {root}
data add first {footage}
retrain
retrain
promote latest --force --reason timing
data validate first
data validate first
data list
data show first
data versions
data where-used {clip}
status
models
history
gate latest
evaluate --on first
predict {clip}
explain {clip}
audit latest --output {root}-audit
build latest --output {root}-bento
shadow off
clean --dry-run
doctor
"""
ROUTES = "/readyz /metrics /openapi.json /jobs /api/status /api/models /api/models/v1 /api/datasets /api/review"


def interfaces(setting: Setting) -> Figures:
    """CPU seconds. With `--before`, the small workspace is also timed with that earlier checkout."""
    drawn = draw_pairs(setting.scratch / "drawn", range(15))
    clip, figures = drawn / "fake/swap/000.mp4", {}
    if setting.before:
        figures["before"] = _commands(setting.scratch / "before", drawn, clip, PYTHONPATH=str(setting.before / "src"))
    for name, footage in {"small": drawn, "large": setting.samples / "dfdc-faces"}.items():
        root, file = setting.scratch / name, clip if name == "small" else min(footage.rglob("*.jpg"))
        figures[name] = _commands(root, footage, file) | _calls(root, file) | _routes(root, file)
    return figures


def _commands(root: Path, footage: Path, clip: Path, **variables: str) -> Figures:
    figures: Figures = {}
    for line in COMMANDS.strip().splitlines():
        words = [word.format(root=root, footage=footage, clip=clip) for word in split(line)]
        name = " ".join(words[: 2 if words[0] == "data" else 1])
        seconds = cpu_seconds([*REELGATE, "-C", root, *words], env=os.environ | variables)
        print(f"{root.name}: {name}: {seconds:.1f}", file=sys.stderr)
        figures[f"{name} again" if name in figures else name] = seconds
        if name == "init":
            (root / "params.yaml").write_text(PARAMS)
    return figures


def _calls(root: Path, clip: Path) -> Figures:
    """Seconds on the clock, for a caller that has imported reelgate. `predict` keeps its model between calls."""
    workspace = reelgate.Workspace(root)
    calls: dict[str, Callable[[], object]] = {
        "status": workspace.status,
        "models": workspace.models,
        "predict": partial(workspace.predict, clip),
    }
    figures = {f"Workspace.{name}": fastest(call, 3) for name, call in calls.items()}
    workspace.close()
    return figures | {"import reelgate": cpu_seconds([sys.executable, "-c", "import reelgate"])}


def _routes(root: Path, clip: Path) -> Figures:
    """Seconds on the clock."""
    with served("-C", root, "serve") as (url, _), httpx.Client(base_url=url, timeout=300) as client:
        wait_for(lambda: client.get("/readyz").is_success)
        requests = {f"GET {route}": partial(client.get, route) for route in ROUTES.split()}
        for route in ("/predict", "/explain"):
            requests[f"POST {route}"] = partial(client.post, route, files={"file": (clip.name, clip.read_bytes())})
        return {name: fastest(lambda send=send: send().raise_for_status(), 3) for name, send in requests.items()}
