"""The capsule head, and other ways to run the networks."""

from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from benchmarks.common import (
    Figures,
    Setting,
    fastest,
    timed,
    untrained_bundle,
)
from reelgate.components.common.compute import best_device, mixed_precision, one_thread
from reelgate.components.layers.capsules import CapsuleHead
from tests.support.looped_capsules import LoopedCapsules

# Trunk channels, the side of its maps, and the capsules' width.
HEADS = {"quick spatial": (128, 24, 16), "quick temporal": (128, 14, 16), "paper": (256, 28, 64)}


def head(_: Setting) -> Figures:
    """Forward and backward on a batch of 32. Both sides get the memory layout that suits them best."""
    device, figures = best_device(), {}
    for name, (channels, side, width) in HEADS.items():
        ours = CapsuleHead(channels, 10, width, "idra", 3).to(device)
        looped = deepcopy(ours)
        looped.primary = LoopedCapsules(ours.primary).to(device)
        features = torch.randn(32, channels, side, side, device=device)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            difference = (ours.primary(features) - looped.primary(features)).abs().max().item()
        figures[name] = {"largest_difference": difference}
        for precision, context in {"float32": nullcontext, "mixed": partial(mixed_precision, device)}.items():
            seconds = [
                min(
                    _step_seconds(network, features, layout, context)
                    for layout in (torch.channels_last, torch.contiguous_format)
                )
                for network in (ours, looped)
            ]
            figures[name][precision] = {"ms": 1000 * seconds[0], "speed": seconds[1] / seconds[0]}
    return figures


def _step_seconds(network: nn.Module, features: Tensor, layout: torch.memory_format, context: type) -> float:
    network, features = deepcopy(network).to(memory_format=layout), features.contiguous(memory_format=layout)

    def step() -> None:
        with context():
            outputs = network(features)
        outputs.sum().backward()

    with one_thread():  # as in a trial
        return fastest(step)


@one_thread()
@torch.no_grad()
def backends(setting: Setting) -> Figures:
    """Scoring eight crops on one core. ONNX Runtime is measured if it and onnxscript are installed."""
    bundle = untrained_bundle()
    network = bundle.networks["spatial"].to(memory_format=torch.channels_last)
    size = bundle.streams["spatial"].input.size
    pixels = torch.randint(255, (8, 1, size, size, 3), dtype=torch.uint8)
    eager = fastest(partial(network, pixels), 10)

    def compiled() -> nn.Module:
        (model := torch.compile(network))(pixels)
        return model

    def exported() -> object:
        import onnxruntime

        torch.onnx.export(network, (pixels,), path := setting.scratch / "a.onnx", input_names=["x"], verbose=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda x: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])

    figures: Figures = {"eager_ms": 1000 * eager}
    for name, prepare in {"torch.compile": compiled, "onnxruntime": exported}.items():
        if name != "onnxruntime" or (find_spec("onnxruntime") and find_spec("onnxscript")):
            seconds, run = timed(prepare)
            figures[name] = {
                "preparation_seconds": seconds,
                "speed": eager / fastest(partial(run, pixels), 10),
                "largest_difference": (run(pixels) - network(pixels)).abs().max().item(),
            }
    return figures
