"""A 3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3), after Lavin and Gray (2016).

PyTorch's CPU convolution is the direct one. This pays when there are many output channels to share the
transform of the input, as in the first layer of ten capsules.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

TILE = 4
_INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_KERNEL = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
# Each one-dimensional transform, applied along both axes of a flattened tile.
INPUT, KERNEL, OUTPUT = (
    torch.kron(matrix, matrix).float()
    for matrix in (torch.tensor(_INPUT), torch.tensor(_KERNEL, dtype=torch.float64) / 24, torch.tensor(_OUTPUT))
)
TILES_AT_ONCE = 200  # so that the transformed tiles stay in the processor's cache


class WideConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        if maps.device.type != "cpu":
            return super().forward(maps)  # cuDNN chooses for itself
        assert self.bias is not None
        with torch.autocast("cpu", enabled=False):  # the transforms would magnify half precision's error
            kernels = (KERNEL @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, self.in_channels, -1)
            step = max(1, TILES_AT_ONCE * TILE**2 // maps[0, 0].numel())
            parts = [_convolve(part, kernels) for part in maps.float().movedim(1, -1).split(step)]
            return torch.cat(parts).add_(self.bias).movedim(-1, 1)


def _convolve(maps: Tensor, kernels: Tensor) -> Tensor:
    """Channels last, in and out."""
    batch, height, width, channels = maps.shape
    padded = pad(maps, (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE))
    tiles = padded.unfold(1, TILE + 2, TILE).unfold(2, TILE + 2, TILE).permute(4, 5, 0, 1, 2, 3)
    rows, columns = tiles.shape[3:5]
    products = (INPUT @ tiles.reshape(36, -1)).view(36, -1, channels) @ kernels
    outputs = (OUTPUT @ products.flatten(1)).view(TILE, TILE, batch, rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
    return outputs.reshape(batch, rows * TILE, columns * TILE, -1)[:, :height, :width]
