"""Studies, explanations and robustness, through the command line."""

import csv
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.demo.footage import write_pair
from tests.helpers import encode, reelgate, reelgate_json, talking
from tests.support.toy import variant

SMALL = [part for setting in ("size=32", "samples=8", "training.epochs=3") for part in ("--set", setting)]


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_study_goes_on_after_a_stop_and_leaves_the_gates_videos_alone(toy):
    settings, trials = (toy / "params.yaml").read_text(), toy / ".reelgate/cache/trials"

    def finished():
        return {path for path in trials.glob("*/curve.json") if not path.with_name("checkpoint.pt").exists()}

    before = finished()
    arguments = ["-C", toy, "study", "detectors", "--detector", "durall", "--detector", "MesoNet", "--folds=2", *SMALL]
    with subprocess.Popen([sys.executable, "-m", "reelgate", *arguments]) as first:
        while first.poll() is None and not (done := finished() - before):
            time.sleep(0.05)
        first.send_signal(signal.SIGTERM)
    assert first.returncode
    assert not (toy / "reports/studies").exists()
    stamps = {path: path.stat().st_mtime_ns for path in done}

    result = reelgate_json(*arguments)
    assert stamps == {path: path.stat().st_mtime_ns for path in done}
    assert (toy / "params.yaml").read_text() == settings
    listed = reelgate_json("-C", toy, "data", "show", "first")["rows"]
    for arm in result["arms"]:
        own = [row for row in rows(result["scores"]) if row["arm"] == arm["arm"]]
        assert sorted(row["id"] for row in own) == sorted(row["id"] for row in listed if row["split"] != "test")
        folds = [[(row["label"] == "fake", float(row["score"])) for row in own if row["fold"] == n] for n in "12"]
        assert arm["round_aucs"] == pytest.approx([roc_auc_score(*zip(*fold, strict=True)) for fold in folds])
    durall = rows(result["figures"])[0]
    assert float(durall["auc_low"]) < float(durall["auc"]) == result["arms"][0]["auc"] > 0.8
    assert (durall["weights"], float(durall["video_seconds"]) > 0) == ("25", True)
    assert "Seconds per epoch" in Path(result["report"]).read_text()


def test_the_leakage_study_finds_what_a_split_by_frame_gives_away(workspace, tmp_path):
    """The labels alternate by skin tone and mean nothing, so all that a model can learn is who is who."""
    clips = sorted((talking(seed, 16) for seed in range(30)), key=lambda frames: frames[0][60:110, 60:100].mean())
    for number, frames in enumerate(clips):
        (folder := tmp_path / "clips" / ("real", "fake")[number % 2]).mkdir(parents=True, exist_ok=True)
        encode(folder / f"{number}.mp4", frames)
    reelgate("-C", workspace.root, "data", "add", "noise", tmp_path / "clips")
    more = ["--set=interval=1", "--set=samples=16", "--set=training.draws=96", "--set=audit.accept=shortcut"]
    result = reelgate_json("-C", workspace.root, "study", "leakage", "--detector=mesonet", "--with-test", *SMALL, *more)
    by_frame, _, by_group = (arm["auc"] for arm in result["arms"])
    assert by_frame > 0.9 > 0.75 > by_group


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fusoin"], "Did you mean 'fusion'"),
        (["routing", "--detector", "cnn"], "--detector is for: detectors"),
        (["leakage", "--detector", "crnn"], "crnn does not score single frames"),
    ],
)
def test_a_study_that_cannot_be_run_says_why(demo, arguments, message):
    assert message in reelgate("-C", demo.root, "study", *arguments, status=1).stderr


def test_an_explanation_keeps_a_name_as_text_and_goes_with_a_purge(copy, drawn, tmp_path):
    (clip := tmp_path / "<b>$a$.mp4").write_bytes((drawn / "fake/000.mp4").read_bytes())
    answer = reelgate_json("-C", copy, "explain", clip)
    page = Path(answer["report"])
    assert answer["verdict"] == "fake"
    assert all(
        part in page.read_text() for part in ("&lt;b&gt;$a$.mp4", "The temporal stream", "Grad-CAM of capsule 10")
    )
    reelgate("-C", copy, "data", "purge", clip, "--yes")
    assert not page.exists()


def test_robustness(copy, tmp_path):
    for number in range(500, 503):
        write_pair(tmp_path / "held", number)
    reelgate("-C", copy, "data", "add", "held", tmp_path / "held", "--role", "holdout")
    result = reelgate_json("-C", copy, "evaluate", "--on", "held", "--robustness")
    clean, *damaged = result["robustness"]
    assert (clean["kind"], clean["auc"], clean["videos"]) == ("none", result["auc"], 6)
    assert [row["kind"] for row in damaged[::3]] == ["h264", "downscale", "blur", "noise"]
    assert damaged[5]["abstained"] == 6  # at a quarter of the size, the face finder has nothing to find
    assert all(part in Path(result["report"]).read_text() for part in ("Robustness", "Not known whether seen"))


def test_the_methods_that_a_model_of_format_1_saw_are_found_in_the_data_versions(copy):
    version = variant(WorkspaceDir.open(copy), methods=None)
    assert list(reelgate_json("-C", copy, "evaluate", version, "--on", "drawn")["novelty"]) == ["seen"]
