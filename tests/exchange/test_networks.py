"""Importing networks."""

import json
import pickle
from pathlib import Path

import h5py
import huggingface_hub.constants
import numpy as np
import onnx
import pytest
import timm
import torch
from safetensors.torch import save_file
from scipy.special import expit
from torch.nn.functional import normalize

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.tables import read_rows
from reelgate.components.detectors.base import Stream
from reelgate.components.evaluation.explanation import write_explanation
from reelgate.components.evaluation.observations import Observation
from reelgate.components.evaluation.scores import Score
from reelgate.components.exchange.network_files import read_network
from reelgate.components.exchange.spec import READY, values_in
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import probability
from reelgate.components.inference.predictor import Predictor
from reelgate.components.layers.imported import Convention
from reelgate.components.video.clips import read_clips
from tests.support.foreign import SIZE, SPEC, graph, sharpness, sharpness_by_hand
from tests.support.meso4 import meso4_by_hand, meso4_to_onnx

PIXELS = torch.randint(256, (3, 1, SIZE, SIZE, 3), generator=torch.Generator().manual_seed(0)).byte() // 64 + 100


def read(file, spec=SPEC):
    file.with_suffix(".yaml").write_text(spec)
    return read_network(str(file), None)[1]


def predictor(site, result):
    return Predictor(Bundle.load(site.registry.checked(result["model"])))


def test_it_is_calibrated_on_validation_videos_and_tested_on_the_others(site, tmp_path):
    result = site.network(trained_on=["a <b>web</b> crawl"])
    folder = site.registry.checked("v1")
    validation, tested = read_rows(folder / "validation.csv", Observation), read_rows(folder / "scores.csv", Score)
    assert ({r.id for r in validation}, {r.id for r in tested}) == ({v.id for v in site.val}, {v.id for v in site.test})
    assert result["test"]["auc"] > 0.8
    assert np.mean([row.score for row in validation]) == pytest.approx(0.5, abs=0.05)  # the classes are equal
    assert sum(row.verdict == "fake" for row in validation if row.label == "real") <= 1
    assert not any("reversed" in note for note in result["notes"])
    assert "trained on a &lt;b&gt;web&lt;/b&gt; crawl" in Path(result["report"]).read_text()

    (tmp_path / "old.onnx").unlink()  # the version needs nothing else
    answer = write_explanation(tmp_path / "page.html", predictor(site, result), Path(tested[0].path))
    assert answer["score"] == pytest.approx(tested[0].score)
    assert site.network(trained_on=["a <b>web</b> crawl"])["model"] == "v1"


def test_a_given_threshold_is_used_on_the_networks_own_scores(site):
    result = site.network(threshold=0.3)
    model, video = predictor(site, result), site.val[0]
    expected = expit(sharpness_by_hand(read_clips(Path(video.path), model.inputs).clips[model.inputs[0]].pixels).mean())
    answer = model.predict(Path(video.path))
    stored = {row.id: row.score for row in read_rows(site.registry.folder("v1") / "validation.csv", Observation)}
    assert (answer["score"], stored[video.id], answer["threshold"]) == pytest.approx(
        (expected, expected, 0.3), abs=1e-4
    )
    assert "What it was trained on is not known" in result["notes"][-1]


def test_a_reversed_output_is_pointed_out_and_not_turned_round(site):
    result = site.network(spec=SPEC.replace("[real]", "[fake]"))
    assert result["test"]["auc"] < 0.2
    assert any("validation videos" in note and "probably reversed" in note for note in result["notes"])


def test_a_dataset_that_it_was_trained_on_is_not_tested_on(site):
    result = site.network(trained_on=["Ours"])
    assert (result["test"]["videos"], result["test"]["auc"]) == (0, None)
    assert {video.id for video in site.videos} <= set(predictor(site, result).bundle.seen)


@pytest.mark.parametrize(
    ("output", "classes", "numbers", "fake"),
    [
        ("logits", "fake", [1.0], expit(1)),
        ("logits", "real", [1.0], expit(-1)),
        ("logits", "Fake, Real", [1.0, 3.0], expit(-2)),
        ("logits", "real, fake, fake", [0.0, 0.0, 0.0], 2 / 3),
        ("probabilities", "real", [0.9], 0.1),
        ("probabilities", "fake", [1.0], 1),
        ("probabilities", "fake, real, fake", [0.1, 0.6, 0.3], 0.4),
    ],
)
def test_each_kind_of_output_gives_the_probability_of_fake(output, classes, numbers, fake):
    evidence = Convention(mean=0, std=1, output=output, classes=classes).evidence(torch.tensor([numbers]))
    assert evidence.isfinite().all()
    assert probability(evidence.numpy()) == pytest.approx([fake], abs=1e-6)


def test_channels_are_ordered_and_normalised_as_the_spec_says(tmp_path):
    nodes = [("ReduceMean", ["x"], "mean", {"axes": [1, 2], "keepdims": 0}), ("MatMul", ["mean", "first"], "y", {})]
    file = graph(tmp_path / "a.onnx", nodes, {"first": [1, 0, 0]}, [None, SIZE, SIZE, 3])
    spec = f"size: {SIZE}\nchannels: BGR\nscale: 255\nmean: [100, 0, 0]\nstd: [20, 1, 1]\noutput: logits\nclasses: fake"
    red_green_blue = torch.tensor([10, 20, 130]).expand(1, 1, SIZE, SIZE, 3).byte()
    assert read(file, spec)(red_green_blue).flatten().tolist() == pytest.approx([0, (130 - 100) / 20])


@pytest.mark.parametrize("options", [{"batch": 1}, {"batch": 2}, {"save_as_external_data": True, "size_threshold": 0}])
def test_a_fixed_batch_and_weights_beside_the_file_score_alike_and_travel(tmp_path, options):
    network = read(sharpness(tmp_path / "a.onnx", **options))
    for file in tmp_path.iterdir():
        file.unlink()
    outputs = pickle.loads(pickle.dumps(network))(PIXELS)[..., 0]
    assert (outputs[:, 1] - outputs[:, 0]).tolist() == pytest.approx(sharpness_by_hand(PIXELS[:, 0].numpy()), abs=1e-3)


@pytest.mark.parametrize("location", ["../weights", "absolute", "link", "sparse"])
def test_weights_from_outside_the_files_folder_are_refused(tmp_path, location):
    (tmp_path / "inner").mkdir()
    (outside := tmp_path / "weights").write_bytes(bytes(1000))
    (tmp_path / "inner/link").symlink_to(outside)
    model = onnx.load(file := sharpness(tmp_path / "inner/a.onnx"))
    tensor = model.graph.sparse_initializer.add().values if location == "sparse" else model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=str(outside) if location in ("absolute", "sparse") else location)
    file.write_bytes(model.SerializeToString())
    with pytest.raises(ReelgateError, match="not a file in its own folder"):
        read(file)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.pt", "is a pickle"), ("a.onnx", "not an ONNX model"), ("a.safetensors", "not a safetensors")],
)
def test_a_pickle_is_never_opened_whatever_its_name(tmp_path, name, cause):
    class Marks:
        def __reduce__(self):
            return Path.touch, (tmp_path / "opened",)

    (tmp_path / name).write_bytes(pickle.dumps(Marks()))
    with pytest.raises(ReelgateError, match=cause):
        read(tmp_path / name, SPEC + "architecture: test_resnet")
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        (SPEC.replace("64", "96"), {}, r"does not run on pictures of 96 pixels.*\['batch', 3, 64, 64\]"),
        (SPEC.replace("[real]", "[real, fake]"), {}, "gives 1 number for a picture, and the spec's classes name 2"),
        (SPEC.replace("classes", "clases"), {}, "Did you mean 'classes'"),
        (SPEC.replace("mean: 0\n", ""), {}, "nothing says what its mean should be"),
        (SPEC.replace("mean: 0", "mean: 127.5"), {}, "add 'scale: 255'"),
        (SPEC, {"outputs": ("logit", "y")}, "outputs are logit, y"),
        (SPEC + "output_name: logit", {"outputs": ("logit", "y")}, "Set 'output: logits'"),
    ],
)
def test_a_spec_that_does_not_fit_is_refused_with_the_cause(tmp_path, spec, options, cause):
    with pytest.raises(ReelgateError, match=cause):
        read(sharpness(tmp_path / "a.onnx", **options), spec)


def test_a_timm_model_on_the_hub_needs_no_spec_and_a_wrong_one_leaves_no_weight_random(tmp_path, monkeypatch):
    """The hub is a cache in its layout, read offline."""
    repository, model = tmp_path / "models--team--detector", timm.create_model("test_resnet", num_classes=2).eval()
    (snapshot := repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("0" * 40)
    save_file(model.state_dict(), snapshot / "model.safetensors")
    trained = {"input_size": [3, SIZE, SIZE], "mean": [0.4, 0.5, 0.6], "std": [0.1, 0.2, 0.3]}
    config = {"architecture": "test_resnet", "label_names": ["Fake", "Real"], "pretrained_cfg": trained}
    (snapshot / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    given = (PIXELS[:, 0] / 255 - torch.tensor(trained["mean"])) / torch.tensor(trained["std"])
    for source in ("team/detector", snapshot):
        network = read_network(str(source), None)[1]
        torch.testing.assert_close(network(PIXELS)[..., 0], model(given.permute(0, 3, 1, 2)).flip(1))
    with pytest.raises(ReelgateError, match="does not fit test_efficientnet .* are missing"):
        read(snapshot / "model.safetensors", SPEC + "architecture: test_efficientnet")
    with pytest.raises(ReelgateError, match="cannot be fetched"):
        read_network("team/other", None)


@pytest.mark.parametrize(
    ("name", "trunk", "head", "finish"),
    [("twind", "backbone", "head", lambda x: x), ("gend-pe", "feature_extractor.backbone", "model.linear", normalize)],
)
def test_the_ready_specs_take_weights_under_the_published_names(tmp_path, name, trunk, head, finish):
    """Random ones, in a thin and shallow Perception Encoder that is built as its authors build theirs."""
    options = {"dynamic_img_size": True, "depth": 1, "embed_dim": 64, "num_heads": 2}
    backbone, linear = timm.create_model("vit_pe_core_large_patch14_336", **options).eval(), torch.nn.Linear(64, 2)
    backbone.head = torch.nn.Identity()
    file = tmp_path / "model.safetensors"
    save_file(backbone.state_dict(prefix=f"{trunk}.") | linear.state_dict(prefix=f"{head}."), file)
    file.with_suffix(".yaml").write_text(json.dumps(values_in(READY[name]) | {"options": options}))
    stream, network = read_network(str(file), None)
    again = Stream.read(stream.record()).blueprint.build(pretrained=False).eval()
    again.load_state_dict(network.state_dict())
    pixels = torch.randint(256, (2, 1, 224, 224, 3)).byte()
    expected = linear(finish(backbone(pixels[:, 0].permute(0, 3, 1, 2) / 127.5 - 1)))
    torch.testing.assert_close(again(pixels)[..., 0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["gend-clip", "gend-dinov3"])
def test_weights_under_the_names_of_the_transformers_library_give_its_outputs(tmp_path, name):
    """The reference has the names and shapes of a small model in transformers 4.56.2, and its logits for these."""
    reference, random = (
        json.loads(Path(__file__).with_name("transformers_reference.json").read_text())[name],
        np.random.RandomState(0),
    )
    weights = {
        key: torch.tensor(random.normal("norm" in key and key.endswith("weight"), 0.1, shape)).float()
        for key, shape in reference["shapes"].items()
    }
    save_file(weights, file := tmp_path / "model.safetensors")
    spec = values_in(READY[name])
    spec["options"] = spec.get("options", {}) | {"depth": 1, "embed_dim": 32, "num_heads": 2}
    pixels = torch.tensor(np.random.RandomState(1).randint(256, size=(2, 1, 224, 224, 3))).byte()
    logits = read(file, json.dumps(spec))(pixels)[..., 0]
    torch.testing.assert_close(logits, torch.tensor(reference["logits"]), atol=2e-6, rtol=0)


def test_meso_4_gives_the_scores_of_an_independent_forward_pass(site, samples, tmp_path):
    with h5py.File(samples / "peers/Meso4_DF.h5") as weights:
        result = site.network(meso4_to_onnx(weights, tmp_path / "meso4.onnx"), "meso4", threshold=0.5)
        model, found, expected = predictor(site, result), [], []
        for file in (samples / "awkward/phone_photo.jpg", Path(site.test[0].path)):
            real = meso4_by_hand(weights, read_clips(file, model.inputs).clips[model.inputs[0]].pixels)
            found.append(model.predict(file)["score"])
            expected.append(expit(np.log((1 - real) / real).mean()))
    assert found == pytest.approx(expected, abs=1e-4)
    assert all(0.001 < score < 0.999 for score in expected)  # or any network would agree
