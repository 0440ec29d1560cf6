import json
import random

import numpy as np
import timm
import torch
from safetensors.torch import load_file, save_file

from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Calibration, Scoring
from reelgate.components.inference.predictor import Predictor
from tests.helpers import tiny

TRUNK = "mobilenetv2_100.ra_in1k"


def saved(folder):
    stream = tiny("capsule", trunk=TRUNK)[1][0].stream()
    network = stream.blueprint.build(pretrained=False).eval()
    scoring = Scoring({"faces": 1}, calibrations={"faces": Calibration()})
    Bundle("capsule", {"faces": stream}, {"faces": network}, scoring).save(folder)
    return network


def test_a_bundle_of_format_3_loses_the_stages_after_its_trunks_cut_and_scores_the_same(tmp_path):
    network = saved(tmp_path)
    uncut = timm.create_model(TRUNK, features_only=True, out_indices=(2,)).eval()
    assert len(network.trunk.layers.blocks) == 3 < len(uncut.blocks)
    network.trunk.layers = uncut
    weights = {f"faces.{name}": value.contiguous() for name, value in network.state_dict().items()}
    save_file(weights, tmp_path / "weights.safetensors")
    card = tmp_path / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format": 3}))

    loaded, pixels = Bundle.load(tmp_path), torch.randint(255, (2, 1, 64, 64, 3)).byte()
    torch.testing.assert_close(loaded.networks["faces"].eval()(pixels), network(pixels))
    loaded.save(tmp_path)
    assert len(load_file(tmp_path / "weights.safetensors")) < len(weights) / 2


def test_loading_and_predicting_leave_the_callers_random_numbers_and_threads_alone(tmp_path, drawn):
    def state():
        flags = torch.get_num_threads(), torch.is_grad_enabled(), torch.initial_seed()
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(), flags

    saved(tmp_path)
    torch.manual_seed(7)
    before = state()
    assert Predictor(Bundle.load(tmp_path)).predict(drawn / "real/000.mp4")["score"] is not None
    assert state() == before
