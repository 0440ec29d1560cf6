"""What several test files need."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from reelgate.components.common.strict import merged
from reelgate.components.data.adding import add_dataset
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.grid import expand
from reelgate.components.video.decode import open_source
from reelgate.components.video.inputs import Input
from reelgate.demo.drawing import Person, Scene

ROOT = Path(__file__).parents[1]
FACES = Input(kind="rgb", interval=2, samples=32, size=64, margin=1.0)
FLOW = Input(kind="flow", interval=3, samples=32, size=64, margin=1.0)


def reelgate(*arguments, status=0, before=(), **variables):
    """Run the command as a user would."""
    command = [*before, sys.executable, "-m", "reelgate", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, input="")
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def reelgate_json(*arguments, **options):
    return json.loads(reelgate(*arguments, "--json", **options).stdout)


def add(store, name, root, role=None, ignore_given=False, **request):
    return add_dataset(store, Request(name, root, store.workspace.state, **request), role, ignore_given)


def video(name, label="real", keys="", **fields):
    return Video(**{"dataset": "d", "path": f"/{name}", "id": name, "label": label, "keys": keys, **fields})


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())


def talking(seed, frames):
    random = np.random.default_rng(seed)
    person, scene = Person.random(random), Scene(random)
    return [scene.real(person, number) for number in range(frames)]


def all_frames(path):
    source = open_source(path)
    return [frame for _, frame in source.frames(range(len(source.times)))]


def encode(
    path, frames, codec="libx264", options=None, prepare=lambda stream: None, stamps=None, convert=None, **opening
):
    with av.open(str(path), "w", **opening) as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.height, stream.width = frames[0].shape[:2]
        prepare(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame = convert(frame) if convert else frame
            frame.pts = stamps[number] if stamps else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def tiny_grid(**changes):
    """The flagship, small enough to train in a second or two."""
    tiny = {
        "routing_iterations": 3,
        "spatial_interval": 5,
        "temporal_interval": 2,
        "fusion_weight": 0.8,
        "size": 64,
        "flow_size": 48,
        "samples": 4,
        "capsule_width": 8,
        "training": {"epochs": 4, "draws": 16, "batch": 16},
    }
    return expand(CATALOGUE["icapsnet-tsf"], "quick", merged(tiny, changes))
