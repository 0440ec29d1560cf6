"""The usual ways of doing things, which the benchmarks race against."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN
from torch import Tensor, nn

from reelgate.components.layers.capsules import PrimaryCapsules

FRAMES = 32


@cache
def _detector() -> MTCNN:
    return MTCNN(thresholds=[0.7, 0.8, 0.8])


def usual_boxes(frame: np.ndarray) -> np.ndarray:
    """MTCNN on the whole frame at half size: rows of a box and its confidence."""
    boxes, confidences = _detector().detect(cv2.resize(frame, None, fx=0.5, fy=0.5))
    return np.zeros((0, 5)) if boxes is None else np.column_stack([2 * boxes, confidences]).astype(float)


def usual_faces(path: Path) -> dict[int, tuple[np.ndarray, list[np.ndarray]]]:
    """As the winning DFDC entry does it: boxes and crops for each of 32 evenly spaced frames, by frame number."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    total = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = set(np.linspace(0, total - 1, FRAMES).astype(int).tolist())
    found = {}
    for number in range(total):
        if capture.grab() and number in wanted:
            frame = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            boxes = usual_boxes(frame)[:, :4]
            found[number] = boxes, [_crop(frame, box) for box in boxes]
    return found


def _crop(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    margin = (box[2:] - box[:2]) / 3
    left, top, right, bottom = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    return frame[top:bottom, left:right].copy()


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
