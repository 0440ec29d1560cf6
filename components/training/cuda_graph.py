"""A training step as a CUDA graph. Python takes longer to launch most of our networks than a GPU takes to run them."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP = 3  # ordinary steps, in which the optimiser makes its state and cuDNN chooses its kernels


class GraphedStep:
    """Records a step once and then replays it. A step that reads a value back from the GPU cannot be, and just runs."""

    def __init__(self) -> None:
        self._calls, self._reads_back = 0, False
        self._graph: torch.cuda.CUDAGraph | None = None
        self._stream = torch.cuda.Stream()  # the default one cannot record

    def __call__(self, step: Callable[[Tensor], None], batch: Tensor) -> None:
        self._calls += 1
        if self._calls <= WARM_UP:
            return self._warm_up(step, batch)
        if self._reads_back:
            return step(batch)
        if not self._graph:
            self._graph, self._batch = torch.cuda.CUDAGraph(), torch.empty_like(batch)
            # thread_local lets the loader's thread go on pinning memory meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                step(self._batch)
        self._batch.copy_(batch)
        self._graph.replay()

    def _warm_up(self, step: Callable[[Tensor], None], batch: Tensor) -> None:
        torch.cuda.synchronize()
        with warnings.catch_warnings(record=True, action="always") as heard, torch.cuda.stream(self._stream):
            torch.cuda.set_sync_debug_mode("warn")
            try:
                step(batch)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        torch.cuda.synchronize()
        self._reads_back = any("called a synchronizing CUDA operation" in str(warning.message) for warning in heard)
