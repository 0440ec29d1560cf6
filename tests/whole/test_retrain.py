import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from reelgate.components.common.files import read_json
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from tests.helpers import all_frames, encode, reelgate, reelgate_json, talking
from tests.support.toy import variant


def ran(result):
    return {name for name, outcome in result["stages"].items() if outcome == "ran"}


def test_only_what_changed_runs_again(copy):
    again = reelgate_json("-C", copy, "retrain")
    assert (ran(again), again["model"], again["promoted"]) == (set(), "v1", False)
    dvc = Dvc(WorkspaceDir.open(copy))
    assert "up to date" in dvc.run("status")

    dvc.run("remote", "add", "-d", "backup", str(copy.parent / "remote"))
    changed = reelgate_json("-C", copy, "retrain", "--set", "fusion_weight=[0.55,0.6]", "--set=gate.auc_margin=0.15")
    assert ran(changed) == {"plan", "select", "evaluate", "report"}
    assert (changed["model"], changed["promoted"]) == ("v2", True)
    assert "shared test videos" in changed["reason"]
    assert len(list((copy.parent / "remote").rglob("*"))) > 120

    # Plain DVC gives the same files, and going back gives the first model again.
    (copy / "pipeline/model/model.json").unlink()
    dvc.run("repro", "--force", "--single-item", "select")
    assert (copy / "pipeline/model/model.json").read_text() == (
        copy / "registry/models/detector/v2/model.json"
    ).read_text()

    reelgate("-C", copy, "promote", "v1", "--force", "--reason", "prefer it")
    last = reelgate_json("-C", copy, "history")["events"][-1]
    assert (last["model"], last["forced"], last["reason"]) == ("v1", True, "prefer it")


def test_gate_and_compare_judge_without_promoting_and_a_deleted_cache_changes_nothing(copy, tmp_path):
    workspace = WorkspaceDir.open(copy)
    (folder := tmp_path / "faceless/test/fake").mkdir(parents=True)
    encode(folder / "blank.mp4", [frame * 0 for frame in talking(0, 3)])
    reelgate("-C", copy, "data", "add", "drawn", tmp_path / "faceless")
    reelgate("-C", copy, "data", "validate", "drawn")
    timid = variant(workspace, threshold=0.999)
    first = reelgate_json("-C", copy, "gate", timid)
    rules = {rule["name"]: rule for rule in first["rules"]}
    assert (first["model"], first["gate"], rules["no worse recall"]["outcome"]) == (timid, "fail", "fail")
    assert rules["abstentions"]["value"] == 1 / rules["abstentions"]["count"]
    assert first["summary"][0].startswith(f"Do not ship {timid}")
    faces = re.findall(r'<img src="(faces/[^"]+)"', Path(first["report"]).read_text())
    assert [(Path(first["report"]).parent / face).exists() for face in faces] == [True] * 4

    shutil.rmtree(workspace.cache)
    again = reelgate_json("-C", copy, "gate", timid)
    assert [r for r in again["rules"] if r["name"] != "latency"] == [
        r for r in first["rules"] if r["name"] != "latency"
    ]
    assert reelgate_json("-C", copy, "status")["production"] == "v1"

    live, candidate = reelgate_json("-C", copy, "compare", "production", "latest")["models"]
    assert (candidate["auc"], candidate["threshold"], candidate["settings"]) == (live["auc"], 0.999, {})
    assert candidate["gains"]["recall"]["value"] == pytest.approx(candidate["recall"] - live["recall"])
    assert "recall less v1's" in reelgate("-C", copy, "compare", "v1", timid, "--on", "drawn").stdout
    assert "names only v1" in reelgate("-C", copy, "compare", "v1", "production", status=1).stderr

    # With a bad model forced in, a candidate is still held against the first.
    card = read_json(workspace.pipeline / "model/model.json")
    reversed_ = variant(workspace, calibrations={name: {"slope": -1, "offset": 0} for name in card["calibrations"]})
    reelgate("-C", copy, "promote", reversed_, "--force", "--reason", "a mistake")
    assert "no worse than the best" in [rule["name"] for rule in reelgate_json("-C", copy, "gate", timid)["rules"]]
    assert "It was in production from" in Path(reelgate_json("-C", copy, "audit", "v1")["report"]).read_text()


def test_dvc_notices_a_change_of_code(copy):
    link = copy / ".reelgate/code/flows"
    code = link.resolve()
    link.unlink()
    link.symlink_to(shutil.copytree(code, copy.parent / "flows"))
    dvc = Dvc(WorkspaceDir.open(copy))
    assert "up to date" in dvc.run("status", "plan")
    (copy.parent / "flows/stages.py").write_text("")
    assert "modified" in dvc.run("status", "plan")


def test_a_leak_stops_the_run_and_once_accepted_bars_the_best_of_two_detectors(toy, tmp_path):
    rows = list(csv.DictReader(reelgate("-C", toy, "data", "show", "first", "--csv").stdout.splitlines()))
    trained = next(row for row in rows if row["split"] == "train" and row["label"] == "real")
    (folder := tmp_path / "own/test/real").mkdir(parents=True)
    encode(folder / "copy.mp4", all_frames(WorkspaceDir(toy).video(trained["id"])))
    reelgate("-C", toy, "data", "add", "own", tmp_path / "own")

    both = ["--detector=mesonet", "--detector=durall", "--set=size=32", "--set=samples=2", "--set=training.epochs=2"]
    stopped = reelgate("-C", toy, "retrain", *both, "--set=mesonet.training.rate=1e-9", status=1)  # it learns nothing
    assert "The same footage is" in stopped.stderr
    assert "copy.mp4 (test)" in stopped.stderr
    assert "Train the streams" not in stopped.stderr
    validated = reelgate_json("-C", toy, "data", "validate", "own", status=1)
    assert (validated["ok"], validated["findings"][0]["kind"]) == (False, "leak")

    accepted = reelgate_json("-C", toy, "retrain", "--accept", "leak")
    ranking = json.loads((toy / "pipeline/ranking.json").read_text())
    assert [point["detector"] for point in ranking] == ["durall", "mesonet"]
    assert reelgate_json("-C", toy, "models")[-1]["detector"] == "durall"
    assert (accepted["gate"], accepted["promoted"], accepted["production"]) == ("fail", False, None)
    assert "A leak was accepted" in (toy / "reports/v1/index.html").read_text()
    assert "a leak was accepted" in reelgate("-C", toy, "promote", "latest", status=1).stderr


def test_evaluation_leaves_out_what_the_model_has_seen_even_after_that_data_is_removed(copy, tmp_path):
    rows = reelgate_json("-C", copy, "data", "show", "drawn")["rows"]
    trained = next(row for row in rows if row["split"] == "train")
    (folder := tmp_path / "held/real").mkdir(parents=True)
    encode(folder / "seen.mp4", all_frames(WorkspaceDir(copy).video(trained["id"])))
    encode(folder / "new.mp4", talking(999, 24))
    reelgate("-C", copy, "data", "remove", "drawn")
    reelgate("-C", copy, "data", "add", "held", folder, "--role", "holdout")
    assert [dataset["name"] for dataset in reelgate_json("-C", copy, "data", "list")] == ["held"]
    result = reelgate_json("-C", copy, "evaluate", "--on", "held")
    assert (result["auc"], result["videos"]) == (None, 1)
    assert "1 video that share" in result["notes"][0]
    assert "new.mp4" in (copy / result["scores"]).read_text()

    assert "Nothing was erased" in reelgate("-C", copy, "data", "purge", trained["id"], status=1).stderr
    assert (
        "one without:\n  v1, which is in production"
        in reelgate("-C", copy, "data", "purge", trained["id"], "--yes").stdout
    )
    assert not list(copy.rglob(f"{trained['id']}*"))


def test_real_videos_alone_train_the_default_on_made_up_fakes_that_the_gate_does_not_trust(workspace, drawn):
    reelgate("-C", workspace.root, "data", "add", "reals", drawn / "real")
    small = ["--set=size=56", "--set=samples=2", "--set=training.max_steps=16", "--set=flow_samples=1"]
    small += ["--set=trunk=vit_small_patch14_dinov2.lvd142m", "--preset=quick"]
    done = reelgate("-C", workspace.root, "retrain", *small)
    assert "its fakes are made up" in done.stdout
    assert "draws 100% from reals; 100% of its fakes are twins" in done.stderr
    (model,) = reelgate_json("-C", workspace.root, "models")
    assert (model["detector"], model["gate"]["outcome"], model["production"]) == ("lora-tsf", "insufficient", False)
    assert (model["test"]["made_up_fakes"], 0 <= model["test"]["auc"] <= 1) == (True, True)
    assert "every figure is on made-up fakes" in (workspace.reports / "v1/index.html").read_text()

    (rebuilt, *_) = workspace.cache.glob("clips/*/*.rebuilt.*.safetensors")
    reelgate("-C", workspace.root, "data", "purge", content_id := rebuilt.name[:32], "--yes")
    assert not list(workspace.root.rglob(f"{content_id}*"))
