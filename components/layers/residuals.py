"""What is left of a picture once its content is taken out. A small network learns forgery from it, and not faces."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

FLOOR = 0.3 / 255  # added before the logarithm: a third of a grey level is below what a codec keeps
TYPICAL = 1 / 255


def _colours(pictures: Tensor) -> Tensor:
    """Brightness and two colour differences, as codecs store them (BT.601)."""
    red, green, blue = pictures.unbind(dim=1)
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.stack([brightness, 0.564 * (blue - brightness), 0.713 * (red - brightness)], dim=1)


def _smooth(pictures: Tensor) -> Tensor:
    return avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)


class Residuals(nn.Module):
    """Consecutive frames between 0 and 1, (batch, steps, 3, height, width), to four maps for each colour.

    They are the strength of a frame's finest and next finest detail, and of its fine and coarse change since the last.
    """

    channels = 12

    def forward(self, steps: Tensor) -> Tensor:
        changes = steps[:, 1:] - steps[:, :-1]
        changes = torch.cat([changes[:, :1], changes], dim=1)  # the first frame looks ahead
        frames, changes = _colours(steps.flatten(0, 1)), _colours(changes.flatten(0, 1))
        smooth, slow = _smooth(frames), _smooth(changes)
        maps = [frames - smooth, smooth - _smooth(_smooth(smooth)), changes - slow, _smooth(_smooth(slow))]
        # On a log scale one edge does not outweigh a patch of skin, and a change of contrast is a mere shift.
        return ((torch.cat(maps, dim=1).abs() + FLOOR) / TYPICAL).log().unflatten(0, steps.shape[:2])
