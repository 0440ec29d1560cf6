"""What keeps a cold start short must change no result."""

import subprocess
import sys

import torch

from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Calibration, Scoring
from tests.helpers import tiny

SCRIPT = """
import gc, sys
from pathlib import Path
from reelgate.components.inference.batch import predict_all

(answer,) = predict_all(Path(sys.argv[1]), "v1", sys.argv[2:], Path(sys.argv[1]))
assert answer["faces"] and gc.isenabled()
assert not {"torch._dynamo", "torch._dynamo.utils", "facenet_pytorch", "scipy.optimize"} & sys.modules.keys()
assert sys.modules["torchvision.ops.roi_align"].is_compile_supported("cpu")
assert sys.modules["torch._dynamo.utils"].__file__
assert sys.modules["torch"].compiler.disable.__module__ == "torch.compiler"
"""


def test_a_verdict_needs_no_compiler_which_is_still_there_for_whoever_asks(drawn, tmp_path):
    stream = tiny("cnn")[1][0].stream()
    network = stream.blueprint.build(pretrained=False, seed=1)
    Bundle(
        "cnn", {"faces": stream}, {"faces": network}, Scoring({"faces": 1}, calibrations={"faces": Calibration()})
    ).save(tmp_path)
    torch.testing.assert_close(
        Bundle.load(tmp_path).networks["faces"].state_dict(), network.state_dict(), atol=0, rtol=0
    )
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path, drawn / "real/000.mp4"], check=True)
