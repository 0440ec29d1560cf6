"""Draw footage, retrain on it, serve the model and ask it about two new clips."""

from functools import partial
from typing import Any

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import locked
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import say, track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import LABELS
from reelgate.components.data.store import Store
from reelgate.components.settings.params import ParamsFile
from reelgate.demo.footage import write_pair
from reelgate.flows.launch import launch
from reelgate.serving.process import serving
from reelgate.serving.settings import Setup

CAVEAT = "This model knows only drawn faces. It says nothing about real footage: for that, retrain on your own."
DATASET = "drawn"
PAIRS = 60
SHARES = {"train": 0.5, "val": 0.2, "test": 0.3}  # enough test videos to satisfy the gate as it stands
SETTINGS = ["detectors=icapsnet-tsf", "preset=quick", "operating_point.false_positive_rate="]
SETTINGS += ["size=96", "flow_size=64", "samples=4", "training.epochs=4", "training.draws=6"]


def run_demo(workspace: WorkspaceDir) -> dict[str, Any]:
    store = Store(workspace)
    if any(video.dataset != DATASET for video in store.current()):
        raise ReelgateError(f"{workspace.root} holds data of yours. Give the demo a folder of its own.")
    footage, new = workspace.state / "demo" / "footage", workspace.state / "demo" / "new"
    say(f"Draw {2 * PAIRS} clips", "bold")
    for _ in track(in_threads(partial(write_pair, footage), range(PAIRS)), "Drawing", PAIRS):
        pass
    write_pair(new, PAIRS)
    with locked(workspace, "demo"):
        add_dataset(store, Request(DATASET, footage, workspace.state), shares=SHARES)

    params = ParamsFile(workspace.params)
    params.assign(SETTINGS)
    result = launch(workspace, params)
    if not result["production"]:
        raise ReelgateError(f"The gate turned the demo's model down: {result['reason']}. See {result['report']}.")

    say("Serve the model, and send it two clips that it has not seen", "bold")
    answers = {}
    with serving(Setup(home=workspace.root), "127.0.0.1", 0) as service:
        for label in LABELS:
            upload = {"file": (f"{label}.mp4", (new / label / f"{PAIRS:03}.mp4").read_bytes())}
            answers[label] = httpx.post(f"{service.url}/predict", files=upload, timeout=120, trust_env=False).json()
    return result | {f"{field}s": {label: answers[label][field] for label in LABELS} for field in ("verdict", "score")}
