"""What several test files need."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from reelgate.components.common.strict import merged
from reelgate.components.data.add_dataset import add_dataset
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.evaluation.scores import Score
from reelgate.components.training.grid import expand
from reelgate.components.video.decode import open_source
from reelgate.components.video.drawing import Person, Scene, write_video
from reelgate.components.video.inputs import Input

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


def scored(fakes, reals, dataset="d", method="m", threshold=0.5, extra=lambda label, number: ""):
    """A score table in which the nth fake and the nth real video are a group."""
    return [
        Score(
            f"/{name}",
            dataset,
            name,
            label,
            method * (label == "fake"),
            f"{dataset}{method}{number}",
            verdict,
            score,
            "",
            extra(label, number),
        )
        for label, scores in (("fake", fakes), ("real", reals))
        for number, score in enumerate(scores)
        for name in [f"{dataset} {method} {label} {number}"]
        for verdict in ["abstain" if np.isnan(score) else "fake" if score >= threshold else "real"]
    ]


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


def _tiny(epochs=4, draws=16, batch=16, **settings):
    return merged({"size": 64, "samples": 4, "training": {"epochs": epochs, "draws": draws, "batch": batch}}, settings)


# Each detector, small enough to train in a few seconds.
SMALL_VIT = {"trunk": "vit_small_patch14_dinov2.lvd142m", "size": 56}
CAPSULES = {"capsule_width": 8, "routing_iterations": 3, "training": {"pairs": False, "keep": "best"}}
TEMPORAL = {"temporal_interval": 2, "flow_size": 48, "flow_repeats": 1}
RESNET = "resnet18.a1_in1k"
PLAIN = {"blobs": 0, "blend": 0, "reconstructions": 0}
LORA = SMALL_VIT | {"rank": 4, "training": PLAIN | {"rate": 3e-4, "augment": {"wear": 0}}}
TINY = {
    "lora-tsf": _tiny(2, 8, 8, **LORA, flow_size=48, flow_samples=4, capsule_width=8, flow_training={"epochs": 4}),
    "vit-lora": _tiny(2, 8, 8, **LORA),
    "vit-probe": _tiny(**SMALL_VIT, training=PLAIN | {"folds": 2}),
    "icapsnet-tsf": _tiny(**CAPSULES, **TEMPORAL, spatial_interval=5, fusion_weight=0.8),
    "capsule-lstm": _tiny(draws=4, batch=8, capsule_width=8, hidden=16, trunk=RESNET, align=False),
    "conv-lstm": _tiny(draws=4, batch=4, size=48, samples=2, burst=2),
    "resnext-lstm": _tiny(draws=8, batch=8, burst=2, hidden=32, trunk=RESNET),
    "sae-glstm-capsule": _tiny(draws=8, trunk=RESNET, grid=4, training={"rate": 0.01}),
    "capsule": _tiny(**CAPSULES, interval=5),
    "cnn": _tiny(epochs=2),
    "mesonet": _tiny(epochs=6),
    "durall": _tiny(),
    "crnn": _tiny(draws=8, frames=2, samples=2),
    "self-blend": _tiny(epochs=2, size=96),
    "vit-ln": _tiny(epochs=2, draws=8, batch=8, size=56, training={"blend": 0}),
}
TINY["ensemble"] = {"members": "durall+crnn", "changes": {name: TINY[name] for name in ("durall", "crnn")}}


def tiny(name, **changes):
    detector = CATALOGUE[name]
    return expand(detector, "quick", merged(merged(detector.usual("quick"), TINY.get(name, {})), changes))


def tiny_grid(**changes):
    return tiny("icapsnet-tsf", **changes)


def remux(source, target):
    """The same pictures in other bytes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as reading, av.open(str(target), "w") as writing:
        stream = writing.add_stream_from_template(reading.streams.video[0])
        for packet in (packet for packet in reading.demux(video=0) if packet.size):
            packet.stream = stream
            writing.mux(packet)
    return target


def copies(root, original):
    content = original.read_bytes()
    return [path for path in root.rglob("*") if path.is_file() and path.read_bytes() == content]


def partly_fake(path, seconds, *periods, seed=900):
    random = np.random.default_rng(seed)
    person, donor, scene = Person.random(random), Person.random(random), Scene(random)

    def frame(number):
        forged = any(start <= number / 25 < end for start, end in periods)
        return scene.fake(person, donor, number) if forged else scene.real(person, number)

    write_video(path, map(frame, range(25 * seconds)))
    return path
