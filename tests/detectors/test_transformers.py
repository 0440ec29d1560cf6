"""Reading and tuning a vision transformer."""

import math
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from torch.nn.functional import layer_norm

from reelgate.components.common.errors import ReelgateError
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.detectors.vit_lora import GAIN
from reelgate.components.layers.transformer import Blocks, LowRank
from reelgate.components.layers.trunks import CLIP_BASE, Trunk, TrunkSpec
from reelgate.components.training import features, loop
from reelgate.components.training.grid import expand
from reelgate.components.training.jobs import OUT_OF_FOLD, load_means
from reelgate.components.training.sweep import make_jobs
from reelgate.testing import fit
from tests.helpers import SMALL_VIT, tiny


def small_vit():
    torch.manual_seed(0)
    return timm.models.VisionTransformer(32, 8, embed_dim=16, depth=4, num_heads=2, num_classes=0).eval()


@torch.no_grad()
def test_each_reading_against_the_blocks_run_by_hand():
    vit, pictures = small_vit(), torch.randn(2, 3, 32, 32)
    tokens, normed = torch.cat([vit.cls_token.expand(2, 1, 16), vit.patch_embed(pictures)], 1) + vit.pos_embed, []
    for block in vit.blocks:
        normed.append(layer_norm(tokens := block(tokens), [16]))
    expected = {
        "summary": torch.cat([part for n in (1, 2) for part in (normed[n][:, 0], normed[n][:, 1:].mean(1))], 1),
        "grid": normed[2][:, 1:].reshape(2, 4, 4, 16).permute(0, 3, 1, 2),
        "tokens": torch.cat([normed[2][:, :1], normed[1][:, 1:]], 1),
    }
    for reading, values in expected.items():  # within bfloat16's rounding
        torch.testing.assert_close(Blocks(small_vit(), reading, (0.5, 0.75))(pictures), values, atol=0.06, rtol=0)


def test_an_adapter_starts_as_its_layer_and_adds_a_product_of_low_rank():
    layer, tokens = torch.nn.Linear(6, 5), torch.randn(3, 6)
    adapter = LowRank(layer, 2)
    assert adapter(tokens).equal(layer(tokens))
    torch.nn.init.normal_(adapter.up.weight)
    merged = layer.weight + adapter.up.weight @ adapter.down.weight
    torch.testing.assert_close(adapter(tokens), tokens @ merged.T + layer.bias)


def test_only_adapters_norms_and_the_head_learn_and_a_seed_fixes_them():
    blueprint = tiny("vit-lora")[1][0].stream().blueprint
    learned, again = (blueprint.build(pretrained=False, seed=1).learned() for _ in range(2))
    assert sum(value.numel() for value in learned.values()) == 10 * (4 * 6 * 384 + 4 * 384) + 2 * 385
    assert all(value.equal(again[name]) for name, value in learned.items())


def test_the_loss_by_hand():
    blueprint = tiny("vit-lora")[1][0].stream().blueprint
    head, tokens = blueprint.head(1), torch.zeros(2, 17, 1)
    for layer in (head.whole, head.patch):
        layer.load_state_dict({"weight": torch.tensor([[1 / GAIN]]), "bias": torch.zeros(1)})
    tokens[:, 0, 0], tokens[1, 1:4, 0] = torch.tensor([-1.0, 2]), torch.tensor([4.0, 2, 1])  # two patches count

    def softplus(value):
        return math.log(1 + math.exp(value))

    expected = (softplus(-1) + softplus(-2)) / 2 + (softplus(0) + softplus(-3)) / 2 + softplus(-3) / 2
    assert blueprint.loss(head, tokens, torch.tensor([0, 1]), 0).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["vit-ln", "vit-lora", "vit-probe"])
def test_openais_weights_run_with_their_own_activation(name):
    spec = expand(CATALOGUE[name], "paper", {})[1][0].stream().blueprint.trunk
    with torch.device("meta"):
        kinds = {type(module).__name__ for module in Trunk(spec, pretrained=False).modules()}
    assert ("QuickGELU" in kinds, "GELU" in kinds) == (True, False)


def test_the_default_trunk_loads_and_is_stored_exactly_at_half_precision():
    trunk = Trunk(TrunkSpec.transformer(CLIP_BASE, 160, "grid", (0.25, 0.25)), pretrained=True)
    assert trunk(torch.zeros(1, 160, 160, 3)).shape == (1, 768, 10, 10)
    weights = trunk.layers.vit.blocks[0].attn.qkv.weight
    assert weights.half().float().equal(weights)


def test_a_convolutional_trunk_is_refused_by_name_or_keeps_the_flagships_capsules():
    with pytest.raises(ReelgateError, match="'resnet18.a1_in1k' is no vision transformer"):
        tiny("vit-lora", trunk="resnet18.a1_in1k")
    assert {training.record["kind"] for training in tiny("lora-tsf", trunk="resnet18.a1_in1k")[1]} == {"capsule"}


def test_the_default_sweeps_routing_intervals_and_lambda_but_tunes_its_transformer_once():
    points, trainings = expand(CATALOGUE["lora-tsf"], "quick", {})
    assert set(points[0].values) == {"routing_iterations", "temporal_interval", "fusion_weight"}
    assert [training.record["kind"] for training in trainings].count("vit-lora") == 1


def test_the_flagships_capsules_learn_on_a_transformers_patches(small, tmp_path):
    _, figures, bundle = fit(*small, tiny("icapsnet-tsf", **SMALL_VIT, flow_size=42), tmp_path)
    maps = [
        network.trunk(torch.zeros(1, side, side, 3)).shape
        for network, side in zip(bundle.networks.values(), (56, 42), strict=True)
    ]
    assert (maps, figures["auc"] > 0.8) == ([(1, 384, 4, 4), (1, 384, 3, 3)], True)


def test_more_videos_cost_the_probe_only_their_own_features_and_twins(small, tmp_path):
    workspace, videos = small
    trainings = tiny("vit-probe", training={"blobs": 0.3})[1]
    new = next(video for video in videos if video.split == "train" and not video.fake)
    features.with_features(make_jobs(workspace, [v for v in videos if v != new], trainings, 0), tmp_path, 2**30)
    before = {file: file.stat().st_mtime_ns for file in tmp_path.glob("features/*/*")}
    features.with_features(make_jobs(workspace, videos, trainings, 0), tmp_path, 2**30)
    made = {file.stem for file in tmp_path.glob("features/*/*") if before.get(file) != file.stat().st_mtime_ns}
    assert made == {new.id, f"{new.id}.worn", f"{new.id}.blob"}


def test_no_score_out_of_fold_comes_from_a_fit_that_saw_its_group(small, tmp_path, monkeypatch):
    (job,) = make_jobs(*small, tiny("durall", training={"folds": 3, "epochs": 1})[1], 0).values()
    means, overlaps = loop.Trainer.means, []

    def watched(trainer, examples):
        overlaps.append({e.group for e in examples} & {e.group for e in trainer.job.examples.train})
        return means(trainer, examples)

    monkeypatch.setattr(loop.Trainer, "means", watched)
    loop.train(replace(job, folder=tmp_path))
    scored = load_means(tmp_path / OUT_OF_FOLD)
    assert overlaps == [set()] * 4
    assert set(scored) == {example.id for example in job.examples.train}
    assert all(np.isfinite(faces[0]).all() for faces in scored.values())
