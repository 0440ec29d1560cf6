"""The adapter for Ray Train: one trial on several workers, with PyTorch's DistributedDataParallel."""

import uuid
from typing import Any

from ray import train
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.tune.integration.ray_train import TuneReportCallback

from reelgate.components.common.compute import CPU, required_gpu
from reelgate.components.training.assignments import Assignment


def train_distributed(assignment: Assignment, workers: int, storage: dict[str, Any]) -> None:
    """Call it in a trial of Tune's."""
    on_gpu = bool(assignment.needs["GPU"])
    trainer = TorchTrainer(
        _work,
        train_loop_config={"assignment": assignment},
        torch_config=TorchConfig(backend="nccl" if on_gpu else "gloo"),
        scaling_config=train.ScalingConfig(
            num_workers=workers, use_gpu=on_gpu, resources_per_worker={k: n for k, n in assignment.needs.items() if n}
        ),
        run_config=train.RunConfig(name=uuid.uuid4().hex, callbacks=[TuneReportCallback()], **storage),  # type: ignore[list-item]
    )
    try:
        trainer.fit()
    except train.WorkerGroupError as error:
        raise next(iter(error.worker_failures.values())) from None


def _work(config: dict[str, Assignment]) -> None:
    if on_gpu := (assignment := config["assignment"]).needs["GPU"]:
        required_gpu()
    assignment.train(train.report, get_device() if on_gpu else CPU)
