"""What the loop needs to run on several workers. With no process group, there is one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

Item = TypeVar("Item")


def workers() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """Worker 0 writes the results."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: workers()]


def gathered(own: Item) -> list[Item]:
    """Every worker's, for every worker."""
    everyone = [own] * workers()
    if workers() > 1:
        distributed.all_gather_object(everyone, own)
    return everyone


def share_buffers(network: nn.Module) -> None:
    """Give every worker the batch statistics of worker 0, which are the ones that are saved."""
    for buffer in network.buffers() if workers() > 1 else ():
        distributed.broadcast(buffer, 0)


def synchronised(network: nn.Module, loss: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """The loss, with a backward pass that averages the network's gradients over the workers."""
    return DistributedDataParallel(_Loss(network, loss), find_unused_parameters=True)


class _Loss(nn.Module):
    """DistributedDataParallel follows `forward` alone, and a blueprint's loss may call any method of its head."""

    def __init__(self, network: nn.Module, loss: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, batch: Tensor) -> Tensor:
        return self.loss(batch)
