"""PyTorch's fake CUDA tensors have shapes and a device but no values, so they find a mismatch without a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch._decomp.decompositions import gru_impl
from torch._subclasses.fake_tensor import FakeTensorMode

from reelgate.components.common.compute import CPU
from reelgate.components.training import jobs
from reelgate.components.training.batches import Step
from reelgate.components.training.device_augmentation import left_to_loaders, warped
from reelgate.components.training.examples import Examples
from reelgate.components.training.jobs import Job
from reelgate.components.training.loop import Trainer
from reelgate.components.training.sampler import Pair
from reelgate.components.training.sweep import make_jobs
from reelgate.components.video.augmentation import Augmentation
from tests.helpers import TINY, talking, tiny

GPU = torch.device("cuda", 0)
pytestmark = pytest.mark.filterwarnings("ignore:CUDA is not available", "ignore:Accessing the data pointer")


@pytest.fixture
def on_fake_gpu(monkeypatch, tmp_path):
    """A stream's training loss, and its outputs in scoring, from a batch that comes from the CPU."""
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # its LSTM asks the driver
    monkeypatch.setattr(torch._VF, "gru", gru_impl)  # the fused one has no fake form

    def run(stream, change=lambda network: None):
        trainer = Trainer(Job(stream, Examples(None, [], []), 0, tmp_path), CPU)
        shape = stream.recipe.batch, stream.blueprint.steps, stream.input.size, stream.input.size, 3
        with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
            for module in trainer.network.modules():  # as `to` would, which cannot turn a real parameter into a fake
                for tensors in (module._parameters, module._buffers):
                    tensors |= {name: moved(tensor) for name, tensor in tensors.items() if tensor is not None}
                if getattr(module, "momentum", 0) is None:  # such a batch norm reads its count, which has no value
                    module.momentum = 0.1
            trainer.device, trainer.fake, trainer.progress = GPU, moved(trainer.fake), moved(trainer.progress)
            change(trainer.network.train())
            loss = trainer.loss(batch := torch.zeros(shape, dtype=torch.uint8))
            return loss, trainer.network.eval()(batch.to(GPU))

    return run


def moved(tensor):
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=GPU)


@pytest.mark.parametrize("name", sorted(TINY.keys() - {"ensemble"}))
def test_a_detector_keeps_all_its_tensors_on_the_gpu(on_fake_gpu, name):
    for training in tiny(name)[1]:
        assert [result.device for result in on_fake_gpu(training.stream())] == [GPU, GPU]


def test_a_tensor_that_stays_on_the_cpu_is_noticed(on_fake_gpu):
    def leave_behind(network):
        network.head.register_forward_hook(lambda _module, _inputs, outputs: outputs + torch.zeros(2, 1))

    with pytest.raises(RuntimeError, match="(?i)device"):
        on_fake_gpu(tiny("mesonet")[1][0].stream(), leave_behind)


@pytest.mark.parametrize("mirror", [0, 1])
def test_a_batch_is_warped_on_the_device_as_opencv_warps_each_picture(mirror):
    augment, frames = Augmentation(shear=0.2, zoom=0.2, shift=0.1, mirror=mirror), np.stack(talking(1, 2))
    step, batch = Step(3, [(0, Pair(None, None, True)), (1, Pair(None, None, False))]), np.stack([frames] * 4)
    result = warped(torch.from_numpy(batch), augment, step, 0).numpy().astype(int)
    for real, (_, random) in zip(result[::2], step.seeded(0, stage=1), strict=True):
        assert np.abs(real - augment.apply(frames, random)).mean() < 0.1 < np.abs(real - frames).mean() / 20
    assert [np.array_equal(*pair) for pair in (result[:2], result[2:])] == [True, False]
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert warped(moved(torch.from_numpy(batch)), augment, step, 0).device == GPU


def test_the_loop_warps_what_the_loaders_leave_and_a_codec_keeps_all_on_the_cpu(small, tmp_path, monkeypatch):
    recipe = {"epochs": 1, "draws": 2}
    plain, zoomed, coded = (
        tiny("durall", training=recipe | {"augment": augment})[1]
        for augment in ({}, {"zoom": 0.3}, {"zoom": 0.3, "recompress": 0.5})
    )
    assert [left_to_loaders(t[0].stream(), GPU).recipe.augment.active for t in (zoomed, coded)] == [False, True]
    monkeypatch.setattr(jobs, "left_to_loaders", lambda stream, _: left_to_loaders(stream, GPU))
    both = (replace(job, folder=tmp_path) for job in make_jobs(*small, plain + zoomed, 0).values())
    assert len({Trainer(job, CPU).run_epoch(1) for job in both}) == 2
