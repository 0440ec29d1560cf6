"""Small parts that several detectors' heads are made of."""

import torch
from torch import Tensor, nn


class Evidence(nn.Linear):
    """The last layer: (batch, 2, 1). With one output, real has none, which makes the softmax a sigmoid."""

    def __init__(self, inputs: int, outputs: int = 2) -> None:
        super().__init__(inputs, outputs)

    def forward(self, vectors: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):
            return nn.functional.pad(super().forward(vectors.float()), (2 - self.out_features, 0))[..., None]


class EachStep(nn.Sequential):
    """Layers for single pictures, applied to (batch, steps, ...)."""

    def forward(self, steps: Tensor) -> Tensor:
        return super().forward(steps.flatten(0, 1)).unflatten(0, steps.shape[:2])


class LastState(nn.Module):
    """(batch, steps, numbers) to what a recurrent layer holds once it has read them all, in each direction."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], inputs: int, hidden: int, bidirectional: bool = False) -> None:
        super().__init__()
        self.layer = kind(inputs, hidden, batch_first=True, bidirectional=bidirectional)

    def forward(self, steps: Tensor) -> Tensor:
        with torch.autocast(steps.device.type, enabled=False):  # rounding would add up over the steps
            state = self.layer(steps.float())[1]
        hidden = state[0] if isinstance(state, tuple) else state
        return hidden.transpose(0, 1).flatten(1)


class MeanStep(nn.Module):
    """In place of a recurrent layer, to show what that adds."""

    def forward(self, steps: Tensor) -> Tensor:
        return steps.mean(dim=1)
