"""What earlier releases wrote. Weights are drawn from a seed, and answer.json is what that release made of them."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import reelgate
from reelgate.components.common.errors import ReelgateError
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.registry.registry import Registry
from reelgate.serving.pool import Pool, ScoreOptions
from tests.helpers import ROOT, encode, reelgate_json, talking


def write_weights(folder, trunk=".frozen."):
    """With the names and shapes of format 1. RandomState's numbers are the same in every NumPy."""
    random, tensors = np.random.RandomState(13), {}  # a seed with scores in the middle, where changes show
    for name, shape in json.loads((ROOT / "tests/stored/bundle-1/shapes.json").read_text()).items():
        kind = name.rpartition(".")[2]
        mean, deviation = {"weight": (1, 0.1), "running_var": (1, 0.1), "spread": (0.1, 0.01)}.get(kind, (0, 0.1))
        if kind in ("weight", "matrices") and len(shape) > 1:  # large enough for frames to score differently
            mean, deviation = 0, 1 if kind == "matrices" else (2 / np.prod(shape[1:])) ** 0.5
        tensors[name.replace(".frozen.", trunk)] = random.normal(mean, deviation, shape).astype(
            "int64" if "tracked" in kind else "float32"
        )
    save_file(tensors, folder / "weights.safetensors")


@pytest.mark.parametrize(("stored", "trunk"), [("bundle-1", ".frozen."), ("bundle-2", ".trunk.")])
def test_an_earlier_bundle_scores_as_it_did_and_can_be_saved_again(tmp_path, stored, trunk):
    """Both hold the same model."""
    write_weights(folder := shutil.copytree(ROOT / "tests/stored" / stored, tmp_path / "stored"), trunk)
    clip = encode(tmp_path / "clip.mkv", talking(1, 12), "ffv1")
    then = json.loads((ROOT / "tests/stored/bundle-1/answer.json").read_text())
    Bundle.load(folder).save(tmp_path)
    for place in (folder, tmp_path):
        now = Predictor(Bundle.load(place)).predict(clip, "clip.mkv")
        assert (now["verdict"], now["reason"], now.keys() >= then.keys()) == (then["verdict"], then["reason"], True)
        scores = [
            [answer["score"], *(frame["score"] for frame in answer["faces"][0]["frames"])] for answer in (now, then)
        ]
        assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_a_workspace_and_a_registry_of_format_1_open_whole(workspace, drawn):
    shutil.copytree(ROOT / "tests/stored/workspace-1", workspace.root, dirs_exist_ok=True)
    workspace.marker.write_text('{"format": 1}')
    registry, root = Registry(workspace), workspace.root
    for version in ("v1", "v2"):
        write_weights(registry.folder(version))
    before = json.loads(registry.file.read_text())

    assert [row["split"] for row in reelgate_json("-C", root, "data", "show", "a")["rows"]][::2] == [
        "train",
        "val",
        "test",
    ]
    assert reelgate_json("-C", root, "rollback") == {"model": "v1", "withdrawn": "v2"}
    after = reelgate_json("-C", root, "history")["events"]
    assert after[:-1] == [event | {"by": "unknown"} for event in before["history"]]
    assert [m["split"] for m in reelgate_json("-C", root, "data", "where-used", "fake/0.mp4")["models"]] == [
        "train"
    ] * 2
    assert "without its seed" in Path(reelgate_json("-C", root, "audit", "v2")["report"]).read_text()

    pool = Pool(registry.checked("v1"), "v1", 1, workspace.state)  # with no stored probe
    assert pool.score(drawn / "real/000.mp4", "a", ScoreOptions(), 60).answer["threshold"] == 0.5
    pool.release()
    (registry.folder("v1") / "scores.csv").write_text("changed")
    with pytest.raises(ReelgateError, match="v1 is damaged"):
        registry.checked("v1")


def within(then, now):
    """Whether today's answer has all that the earlier one had."""
    if isinstance(then, dict):
        return all(name in now and within(value, now[name]) for name, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return now == (pytest.approx(then, abs=2e-3) if isinstance(then, float) else then)


def test_a_whole_workspace_of_format_2_opens_and_scores_the_same(tmp_path):
    """Release 0.1.0 trained a model on 30 drawn videos there, and answers.json is what its commands then printed."""
    with tarfile.open(ROOT / "tests/stored/workspace-2.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    then, workspace = json.loads((tmp_path / "answers.json").read_text()), reelgate.Workspace(tmp_path)

    assert within(then["models"], reelgate_json("-C", tmp_path, "models"))
    assert within(then["history"], workspace.history())
    assert within(then["dataset"], workspace.show("first"))
    assert workspace.versions().to_dict("records") == then["versions"]
    evaluation = workspace.evaluate(on="first")
    assert evaluation.auc == then["auc"]
    assert evaluation.scores.set_index("id")["score"].to_dict() == pytest.approx(then["scores"], abs=2e-3)
    video = next(tmp_path.glob(f"data/videos/*/{next(iter(then['scores']))}"))
    assert within({name: then["prediction"][name] for name in ("verdict", "score", "model")}, workspace.predict(video))
