import torch
from hypothesis import given
from hypothesis import strategies as st

from reelgate.components.layers.winograd import WideConv


@given(st.integers(1, 20), st.integers(1, 17), st.integers(1, 17))
def test_it_is_the_direct_convolution_with_its_gradients(batch, height, width):
    torch.manual_seed(0)
    layer, maps = WideConv(3, 5), torch.randn(batch, 3, height, width, requires_grad=True)
    upstream = torch.randn(batch, 5, height, width)
    results = [
        (outputs, *torch.autograd.grad(outputs, [maps, *layer.parameters()], upstream))
        for outputs in (layer(maps), torch.nn.Conv2d.forward(layer, maps))
    ]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
