import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reelgate.components.common.errors import ReelgateError
from reelgate.components.detectors.capsule import CapsuleNet
from reelgate.components.layers.capsules import PrimaryCapsules
from reelgate.components.layers.routing import dra_weights, idra_weights, route, squash
from reelgate.components.layers.trunks import Trunk, TrunkSpec
from tests.support.looped_capsules import LoopedCapsules


def plain_squash(s):
    return s * np.linalg.norm(s) / (1 + s @ s)


def plain_dra(votes, iterations):
    b = np.zeros(votes.shape[:2])
    for _ in range(iterations):
        c = np.exp(b) / np.exp(b).sum(axis=0)
        v = [plain_squash(c[j] @ votes[j]) for j in range(len(votes))]
        b += [votes[j] @ v[j] for j in range(len(votes))]
    return v


def plain_idra(votes, iterations):
    def cos(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    outputs = []
    for own in votes:
        benchmark = max(own, key=lambda u: sum(cos(u, other) for other in own))
        b = np.exp([cos(u, benchmark) for u in own])
        b /= b.sum()
        for _ in range(iterations):
            v = plain_squash(b @ own)
            a = np.maximum(0, own @ v)
            b = a / a.sum() if a.any() else b
        outputs.append(v)
    return outputs


@given(st.integers(0, 999), st.integers(1, 5))
def test_routing_follows_its_equations(seed, iterations):
    votes = np.random.default_rng(seed).normal(size=(2, 10, 4))
    for name, plain in (("dra", plain_dra), ("idra", plain_idra)):
        np.testing.assert_allclose(route(torch.tensor(votes)[None], name, iterations)[0], plain(votes, iterations))


def test_squash_by_hand_and_at_zero():
    torch.testing.assert_close(squash(torch.tensor([3.0, 4.0])), torch.tensor([15 / 26, 20 / 26]))
    zero = torch.zeros(4, requires_grad=True)
    squash(zero).sum().backward()
    assert zero.grad.tolist() == [0, 0, 0, 0]


def test_idra_drops_an_opposed_vote():
    agreed = torch.tensor([1.0, 0.5, 0, 0])
    votes = torch.stack([agreed] * 9 + [-agreed]).expand(1, 2, 10, 4)
    assert idra_weights(votes, 1)[0, 0, 9] == pytest.approx(math.exp(-1) / (9 * math.e + math.exp(-1)))
    assert idra_weights(votes, 3)[0, 0, 9] == 0
    distance = {name: (route(votes, name, 3)[0, 0] - squash(agreed)).norm() for name in ("dra", "idra")}
    assert distance["idra"] < 1e-6 < distance["dra"]


def test_idra_weights_carry_no_gradient_and_survive_zero_votes():
    votes = torch.zeros(1, 2, 10, 4, requires_grad=True)
    assert not idra_weights(votes, 3).requires_grad
    assert dra_weights(votes, 3).requires_grad
    torch.testing.assert_close(idra_weights(votes, 3), torch.full((1, 2, 10), 0.1))


def test_the_grouped_capsules_equal_a_loop_over_ten():
    torch.manual_seed(0)
    grouped = PrimaryCapsules(12, 10, 8)
    features = torch.randn(6, 12, 9, 9)
    torch.testing.assert_close(grouped(features), LoopedCapsules(grouped)(features), atol=1e-4, rtol=1e-3)


def test_the_published_sizes():
    trunk = TrunkSpec.of("vgg19.tv_in1k", 8)
    network = CapsuleNet(trunk=trunk, capsules=10, width=64, routing="idra", iterations=3).build(pretrained=False)
    sizes = [sum(p.numel() for p in part.parameters()) for part in (network.trunk, network.head.primary, network.head)]
    assert sizes == [2_325_568, 10 * 157_043, 1_571_070]
    pictures = torch.zeros(2, 224, 224, 3, dtype=torch.uint8)
    assert network.trunk(pictures).shape == (2, 256, 28, 28)
    assert network(pictures[:, None]).shape == (2, 2, 4)
    assert not network.train().trunk.training


@pytest.mark.parametrize("name", ["no_such_net", "resnet18.no_such_weights", "vit_tiny_patch16_224"])
def test_a_trunk_that_cannot_be_used_is_an_error(name):
    with pytest.raises(ReelgateError, match=f"'{name}' cannot be loaded.*--set trunk="):
        Trunk(TrunkSpec.of(name, 8), pretrained=True)


def test_a_trunk_from_a_folder_can_be_rebuilt_without_it(tmp_path):
    import timm

    model = timm.create_model("resnet18")
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    spec = TrunkSpec.of(str(tmp_path), 8)
    assert torch.equal(Trunk(spec, pretrained=True).layers.conv1.weight, model.conv1.weight)
    (tmp_path / "config.json").unlink()
    assert Trunk(spec, pretrained=False).channels == 128
