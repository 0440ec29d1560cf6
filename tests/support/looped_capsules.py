"""Capsules as published, for reference."""

import torch
from torch import Tensor, nn

from reelgate.components.layers.capsules import PrimaryCapsules


class LoopedCapsules(nn.Module):
    """One small network for each capsule, run in turn, with the weights of a grouped one."""

    def __init__(self, grouped: PrimaryCapsules) -> None:
        super().__init__()
        channels, width = grouped.maps[0].in_channels, grouped.maps[0].out_channels // grouped.capsules
        self.capsules = nn.ModuleList()
        for number in range(grouped.capsules):
            maps = [nn.Conv2d(channels, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
            maps += [nn.Conv2d(width, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()]
            summary = [nn.Conv1d(2, 8, 5, stride=2, padding=2), nn.BatchNorm1d(8)]
            summary += [nn.Conv1d(8, 1, 3, padding=1), nn.BatchNorm1d(1)]
            capsule = nn.ModuleDict({"maps": nn.Sequential(*maps), "summary": nn.Sequential(*summary)})
            capsule.load_state_dict(
                {k: v.chunk(grouped.capsules)[number] if v.dim() else v for k, v in grouped.state_dict().items()}
            )
            self.capsules.append(capsule)

    def forward(self, features: Tensor) -> Tensor:
        outputs = []
        for capsule in self.capsules:
            maps = capsule["maps"](features).flatten(2).float()
            with torch.autocast(maps.device.type, enabled=False):
                outputs.append(capsule["summary"](torch.stack([maps.mean(dim=2), maps.std(dim=2)], dim=1)))
        return torch.cat(outputs, dim=1)
