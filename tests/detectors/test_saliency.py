import numpy as np
import torch
from torch import nn

from reelgate.components.detectors.base import Network
from reelgate.components.inference.saliency import grad_cam, saliency
from reelgate.components.layers.heads import Evidence
from reelgate.components.layers.trunks import Pixels
from tests.helpers import tiny


def test_grad_cam_by_hand():
    maps = torch.tensor([[[[1.0, 2]], [[3, 1]]]])
    gradient = torch.tensor([[[[1.0, 3]], [[-1, -1]]]])
    assert grad_cam(maps, gradient).tolist() == [[[0, 3]]]  # 2·1 − 3 is against the target, and 2·2 − 1 is for it


def test_the_heat_is_where_the_evidence_is():
    last = Evidence(3, 1).requires_grad_(False)
    last.weight.copy_(torch.tensor([[1, -1, 0]]))  # red speaks for fake, and green for real
    network = Network(Pixels(), nn.Sequential(nn.AvgPool2d(8), nn.AdaptiveAvgPool2d(1), nn.Flatten(), last), 1)
    picture = torch.zeros(1, 32, 32, 3, dtype=torch.uint8)
    picture[0, :8, 24:, 0] = picture[0, 24:, :8, 1] = 255
    assert np.argwhere(saliency(network, picture).grad_cam[0]).tolist() == [[0, 3]]


def test_each_capsule_has_maps_of_its_own_and_a_routing_weight():
    network = tiny("capsule", routing="idra")[1][0].stream().blueprint.build(pretrained=True).eval()
    picture = torch.randint(255, (1, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte()
    picture[:, :32] = 0
    found = saliency(network, picture)
    assert len({guided.tobytes() for guided in found.capsule_guided}) == len(found.capsule_cams) == 10
    assert all(guided[0, 32:].any() and not guided[0, :32].any() for guided in found.capsule_guided)
    np.testing.assert_allclose(found.routing.sum(axis=1), [1, 1], atol=1e-6)
