"""A workspace that retrains in about a minute, on drawn faces, for whatever is not about the detector."""

import os
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from reelgate.components.common.files import read_json, write_json
from reelgate.components.common.workspace import CARD, WorkspaceDir
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.store import Store
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import write_probe
from reelgate.components.operations import reevaluation
from reelgate.components.operations.scaffold import init
from reelgate.components.registry.new_version import register
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.sections import Settings
from reelgate.components.video.drawing import SIDE, Person, Scene, write_video

FRAMES = 6
PARAMS = """\
preset: quick
detectors: [durall]
settings:
  durall: {size: 64, samples: 2, interval: 3, training: {epochs: 12, draws: 16, rate: 0.1, weight_decay: 0.01}}
operating_point: {false_positive_rate: null}
gate: {min_groups: 5, min_videos: 5, max_abstentions: 0.4, max_false_positive_rate: 0.6, max_recompression_loss: 0.3}
"""
# A sitecustomize module. Real files that crash FFmpeg get mended, so here files of two sizes stand for them.
CRASHES, HANGS = 70_001, 70_002
BROKEN_DECODER = f"""
import ctypes, os, sys, time, traceback

def decode(event, arguments):
    if event != "open":
        return
    if any(frame.f_code.co_name == "open_source" for frame, _ in traceback.walk_stack(sys._getframe())):
        size = os.path.getsize(arguments[0])
        if size == {CRASHES}:
            ctypes.string_at(0)
        if size == {HANGS}:
            time.sleep(3600)

sys.addaudithook(decode)
"""


def draw_pairs(folder: Path, numbers: Iterable[int], method: str = "swap") -> Path:
    """A swap is a soft face of someone else's. The other method leaves the face sharp, with a ripple over it."""
    rows, columns = np.mgrid[:SIDE, :SIDE] - SIDE / 2
    ripple = 14 * np.sin(np.hypot(rows, columns) * 2 * np.pi / 4)[..., None]
    for number in numbers:
        random = np.random.default_rng(number)
        person, donor, scene = Person.random(random), Person.random(random), Scene(random)
        real, quality = [scene.real(person, frame) for frame in range(FRAMES)], int(random.integers(14, 25))
        if method == "swap":
            fake = [scene.fake(person, donor, frame) for frame in range(FRAMES)]
        else:
            mask = cv2.circle(np.zeros((SIDE, SIDE, 1)), scene.seat.astype(int).tolist(), 26, 1, -1)
            fake = [(frame + mask * ripple).clip(0, 255).astype(np.uint8) for frame in real]
        write_video(folder / f"real/{number:03}.mp4", real, quality)
        write_video(folder / f"fake/{method}/{number:03}.mp4", fake, quality)
    return folder


def toy_workspace(root: Path, footage: Path, more: str = "", two_trials: bool = False) -> WorkspaceDir:
    init(root)
    workspace = WorkspaceDir.open(root)
    workspace.params.write_text((PARAMS.replace("0.01", "[0.01, 0.1]") if two_trials else PARAMS) + more)
    add_dataset(Store(workspace), Request("first", footage, workspace.state))
    return workspace


def variant(workspace: WorkspaceDir, **changes: object) -> str:
    """Register the pipeline's model again with another card, such as another threshold."""
    folder = workspace.pipeline / "model"
    write_json(folder / CARD, read_json(folder / CARD) | changes)
    write_probe(folder, Predictor(Bundle.load(folder)))
    return register(Registry(workspace), {"preset": "quick", "seed": 0})


def watch(workspace: WorkspaceDir, settings: Settings) -> None:
    """The scheduled re-evaluation, without Prefect."""
    reevaluation.take_in_arrivals(workspace, settings)
    reevaluation.evaluate_production(workspace, settings)


def broken_decoder(folder: Path) -> dict[str, str]:
    """The variables under which Python's decoder crashes on files of CRASHES bytes, and hangs on those of HANGS."""
    (folder := folder / "broken-decoder").mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(BROKEN_DECODER)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
