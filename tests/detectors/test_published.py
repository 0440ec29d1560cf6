"""Each detector against the sizes and equations of its paper."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.strict import merged
from reelgate.components.detectors.base import label_loss
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.detectors.durall import Spectrum
from reelgate.components.detectors.vit_ln import alignment_and_uniformity
from reelgate.components.layers.capsules import PrimaryCapsules
from reelgate.components.layers.heads import Evidence, LastState
from reelgate.components.layers.residuals import Residuals
from reelgate.components.training.grid import expand
from tests.helpers import tiny


def stream(name, preset="paper", **changes):
    detector = CATALOGUE[name]
    return expand(detector, preset, merged(detector.usual(preset), changes))[1][0].stream()


def network(name, **options):
    return stream(name, **options).blueprint.build(pretrained=False).eval()


def weights(module):
    return sum(part.numel() for part in module.parameters())


def shapes(module, pixels, kinds):
    found = []
    for layer in module.modules():
        if isinstance(layer, kinds):
            layer.register_forward_hook(lambda _layer, _given, output: found.append(tuple(output.shape[1:])))
    module(pixels)
    return found


def test_three_capsules_give_the_sizes_in_the_capsule_lstm_paper():
    assert weights(network("capsule", capsules=3)) == 2_796_889
    assert weights(network("capsule-lstm", capsules=3)) == 4_030_363


def test_capsule_lstm():
    found = stream("capsule-lstm")
    assert (found.blueprint.steps, found.input.size, found.input.margin) == (10, 224, 1.7)
    assert (found.recipe.rate, found.recipe.weight_decay) == (1e-3, 1e-4)
    layers = (nn.Flatten, LastState, nn.Linear)
    assert shapes(network("capsule-lstm"), torch.zeros(1, 2, 32, 32, 3), layers) == [(80,), (512,), (256,), (2, 1)]


def test_its_capsules_pool_the_variance():
    capsules = PrimaryCapsules(1, 1, 1, variance=True)
    capsules.maps = capsules.summary = nn.Identity()
    pooled = capsules(torch.tensor([[0.0, 0], [4, 4]]).expand(1, 16, 2, 2))
    assert pooled[0, :, 0].tolist() == pytest.approx([2, 16 / 3])


def test_conv_lstm():
    found = shapes(
        network("conv-lstm"), torch.zeros(1, 2, 128, 128, 3), (nn.Conv2d, nn.MaxPool2d, nn.Linear, LastState)
    )
    maps = [(32, 126, 126), (32, 63, 63), (32, 61, 61), (32, 30, 30), (64, 28, 28), (64, 14, 14)]
    assert found == [*maps, (2048,), (256,), (256,), (2, 1)]
    plain = network("conv-lstm", lstm=False, features=8)
    assert not any(isinstance(layer, nn.LSTM) for layer in plain.modules())
    assert plain(torch.zeros(3, 1, 128, 128, 3)).shape == (3, 2, 1)


def test_residuals_tell_noise_from_flicker():
    frames = torch.full((1, 3, 3, 9, 9), 0.5)
    frames[0, 1:, :, 4, 4] += 9 / 255  # a grey speck appears in the second frame, and stays
    levels = Residuals()(frames)[0, :, :, 4, 4].exp() - 0.3
    # The mean of nine pixels keeps one level of it, which leaves eight.
    assert levels[:, 0].tolist() == pytest.approx([0, 8, 8], abs=1e-3)
    assert levels[:, 6].tolist() == pytest.approx([8, 8, 0], abs=1e-3)
    assert levels.unflatten(1, (4, 3))[..., 1:].abs().max() < 1e-3  # it has no colour


@pytest.mark.parametrize(("size", "lstm"), [(32, True), (90, False)])
def test_conv_lstm_on_residuals_takes_any_size(size, lstm):
    built = network("conv-lstm", preset="quick", size=size, lstm=lstm)
    assert any(isinstance(layer, nn.LSTM) for layer in built.modules()) == lstm
    assert built(torch.zeros(3, 4, size, size, 3)).shape == (3, 2, 1)


def test_the_plain_head_has_the_capsules_convolutions_and_one_linear_layer():
    capsules, plain = (network("capsule", preset="quick", head=head).head for head in ("capsules", "plain"))
    assert weights(plain) == weights(capsules.primary.maps) + 10 * 16 + 1
    assert plain(torch.zeros(3, 128, 4, 4)).shape == (3, 2, 1)


def test_resnext_lstm():
    found, built = stream("resnext-lstm"), network("resnext-lstm")
    assert (found.blueprint.steps, found.input.size, found.input.interval, found.recipe.batch) == (150, 112, 1, 4)
    assert (weights(built.trunk), weights(built.head)) == (22_979_904, 4 * (2 * 2048**2 + 2 * 2048) + 2 * 2049)


def test_only_the_temporal_stream_repeats_its_draws():
    trainings = expand(CATALOGUE["icapsnet-tsf"], "quick", {"training": {"draws": [5, 500]}})[1]
    draws = {(training.stream_name, training.stream().recipe.draws) for training in trainings}
    assert draws == {("spatial", 5), ("spatial", 500), ("temporal", 15), ("temporal", 512)}


def test_a_bidirectional_layer_has_read_everything_in_each_direction():
    layer, steps = LastState(nn.GRU, 3, 2, bidirectional=True), torch.randn(4, 5, 3)
    outputs = layer.layer(steps)[0]
    torch.testing.assert_close(layer(steps), torch.cat([outputs[:, -1, :2], outputs[:, 0, 2:]], dim=1))


def test_mesonet():
    assert weights(network("mesonet")) == 27_977


@pytest.mark.parametrize(
    ("name", "head"), [("Xception", 2049 * 512 + 513), ("vgg19", 4097), ("resnet", 2049), ("mobilenet", 1281)]
)
def test_the_named_classifiers(name, head):
    with torch.device("meta"):
        assert weights(network("cnn", trunk=name).head) == head


def test_one_output_is_a_sigmoid():
    layer, vector = Evidence(3, 1), torch.randn(1, 3)
    torch.testing.assert_close(layer(vector).softmax(dim=1)[0, 1], (vector @ layer.weight.T + layer.bias).sigmoid()[0])


def test_the_spectrum_against_numpy():
    grey = np.random.default_rng(0).random((16, 16))
    amplitudes = np.log(np.abs(np.fft.fftshift(np.fft.fft2(grey))))
    radii = np.hypot(*(np.indices((16, 16)) - 8)).round()
    found = Spectrum(16)(torch.tensor(grey).expand(1, 3, 16, 16))[0]
    np.testing.assert_allclose(found, [amplitudes[radii == radius].mean() for radius in range(12)], atol=1e-4)


def test_the_graph_models_loss_adds_the_branches_disagreement_as_training_goes_on():
    blueprint = tiny("sae-glstm-capsule", trunk="", size=32, consistency=1000)[1][0].stream().blueprint
    head, pictures, fake = blueprint.build(False).head, torch.rand(4, 3, 32, 32), torch.tensor([0, 1, 0, 1])
    codes = head.autoencoder(pictures)
    local, overall = head.branches(codes)
    apart = (local.softmax(dim=1) - overall.softmax(dim=1)).square().mean()
    rest = label_loss(local, fake) + head.autoencoder.loss(pictures, codes, 0.1, 1e-5, 0.01)
    assert 1000 * apart > 1e-3
    assert (len(head.lstm.layers), head.matrices.shape[:2]) == (4, (2, 3))
    for progress, ramp in {0: math.exp(-5), 0.5: 1, 1: 1}.items():
        torch.testing.assert_close(
            blueprint.loss(head, pictures, fake, torch.tensor(progress)), rest + 1000 * ramp * apart
        )
    torch.testing.assert_close(head(pictures), local)


def test_alignment_and_uniformity_by_hand():
    # The squared distances are 2 between the two reals, and 4 and 2 from them to the fake.
    alignment, uniformity = alignment_and_uniformity(torch.tensor([[1.0, 0], [0, 1], [-1, 0]]), torch.tensor([0, 0, 1]))
    assert (alignment, uniformity) == pytest.approx((2, math.log((2 * math.exp(-4) + math.exp(-8)) / 3)))


def test_only_the_transformers_norms_and_one_linear_layer_learn():
    learned = network("vit-ln", preset="quick").learned()
    assert sum(value.numel() for value in learned.values()) == 25 * 2 * 384 + 2 * 385


def test_detectors_with_the_same_stream_share_its_training():
    def keys(name, **changes):
        return {training.key for training in expand(CATALOGUE[name], "quick", changes)[1]}

    assert keys("capsule") < keys("icapsnet-tsf", routing="dra")
    assert keys("ensemble", members="MesoNet + durall") < keys("mesonet") | keys("durall")


@pytest.mark.parametrize(("members", "message"), [("durall", "2 to 8 streams"), ("durall+mesonett", "mean 'mesonet'")])
def test_an_ensemble_needs_known_members(members, message):
    with pytest.raises(ReelgateError, match=message):
        stream("ensemble", members=members)
