"""Draw footage, retrain on it, serve the model and ask it about two new clips."""

import httpx

from reelgate.api.results import Run
from reelgate.api.workspace import Workspace
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.progress import say
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import LABELS
from reelgate.components.operations import listings
from reelgate.demo.footage import PAIRS, draw

CAVEAT = "This model knows only drawn faces. It says nothing about real footage: for that, retrain on your own."
DATASET = "drawn"
SETTINGS = ["detectors=icapsnet-tsf", "preset=quick", "operating_point.false_positive_rate="]
SETTINGS += ["size=96", "flow_size=64", "flow_repeats=1", "samples=4", "training.epochs=4", "training.draws=6"]


def run_demo(workspace: Workspace) -> Run:
    folder = WorkspaceDir.find(workspace.path)
    if any(dataset["name"] != DATASET for dataset in listings.datasets(folder)):
        raise ReelgateError(f"{folder.root} holds data of yours. Give the demo a folder of its own.")
    draw(clips := folder.state / "demo")

    workspace.add(DATASET, clips / "footage", test_share=0.3)  # enough test videos to satisfy the gate as it stands
    run = workspace.retrain(set=SETTINGS)
    if not run.production:
        raise ReelgateError(f"The gate turned the demo's model down: {run.reason}. See {run.report}.")

    say("Serve the model, and send it two clips that it has not seen", "bold")
    answers = {}
    with workspace.serve(port=0) as service:
        for label in LABELS:
            upload = {"file": (f"{label}.mp4", (clips / "new" / label / f"{PAIRS:03}.mp4").read_bytes())}
            answers[label] = httpx.post(f"{service.url}/predict", files=upload, timeout=120, trust_env=False).json()
    return Run(
        run, **{f"{field}s": {label: answers[label][field] for label in LABELS} for field in ("verdict", "score")}
    )
