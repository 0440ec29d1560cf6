"""With the demo's model: videos that are forged in part, batches, and a model that no longer scores as it did."""

import csv
import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import file_hash
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.store import Store
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.video.clips import read_clips
from tests.helpers import add, partly_fake, reelgate, reelgate_json
from tests.support.toy import CRASHES, broken_decoder

MODEL = "registry/models/detector/v1"


@pytest.fixture(scope="module")
def predictor(demo):
    return Predictor(Bundle.load(demo.root / MODEL))


@pytest.mark.parametrize(("seconds", "period"), [(6, (4, 6)), (60, (31, 36))])
def test_a_forged_stretch_makes_the_verdict_and_is_placed(predictor, tmp_path, seconds, period):
    answer = predictor.predict(partly_fake(tmp_path / "a.mp4", seconds, period))
    (segment,) = answer["segments"]
    assert (answer["verdict"], segment["face"], segment["score"]) == ("fake", 0, answer["score"])
    assert (segment["start"], segment["end"]) == pytest.approx(period, abs=0.7)
    assert f"forged from {segment['start']:.1f} to" in answer["reason"]
    assert answer["coverage"]["seconds"] == seconds
    assert answer["coverage"]["longest_gap"] <= 1.1


@pytest.mark.parametrize(("periods", "verdict", "spans"), [([], "real", []), ([(0, 6)], "fake", [(0, 5.96)])])
def test_the_scan_leaves_the_score_of_a_clip_that_is_alike_throughout(predictor, tmp_path, periods, verdict, spans):
    answer = predictor.predict(file := partly_fake(tmp_path / "a.mp4", 6, *periods))
    sampled = read_clips(file, predictor.inputs)
    assert (answer["verdict"], answer["score"]) == (verdict, predictor.judge(sampled, predictor.outputs(sampled)).score)
    assert [(segment["start"], segment["end"]) for segment in answer["segments"]] == spans


def test_evaluate_decides_as_predict_does_and_matches_segments_with_periods(predictor, copy, tmp_path):
    fake = partly_fake(tmp_path / "a.mp4", 8, (5, 8))
    partly_fake(tmp_path / "b.mp4", 4, seed=901)
    (tmp_path / "list.csv").write_text("path,label,method,fake_periods\na.mp4,fake,splice,5-8\nb.mp4,real,,")
    add(Store(WorkspaceDir.open(copy)), "new", tmp_path / "list.csv", "holdout")
    result = reelgate_json("-C", copy, "evaluate", "--on", "new")
    assert (result["segments"]["found"], result["segments"]["overlap"] > 0.7) == (1, True)
    with open(result["scores"]) as table:  # noqa: PTH123
        assert float(next(csv.DictReader(table))["score"]) == pytest.approx(predictor.predict(fake)["score"], abs=1e-6)
    assert "\nsplice  1 " in reelgate("-C", copy, "evaluate", "--on", "new").stdout

    shutil.rmtree((workspace := WorkspaceDir(copy)).cache / "scores")
    (stored := workspace.video(file_hash(fake))).unlink()
    stored.write_bytes(fake.read_bytes()[:100])
    with pytest.raises(ReelgateError, match="is damaged. Run 'reelgate recover'"):
        ScoreCache(copy / MODEL, ClipCache(workspace)).scores(Store(workspace).current())


def test_a_folder_is_scored_past_a_crash_and_not_scored_twice(copy, drawn, tmp_path):
    (folder := tmp_path / "in/deeper").mkdir(parents=True)
    shutil.copy(drawn / "fake/000.mp4", folder / "=a.mp4")
    shutil.copy(drawn / "real/000.mp4", folder / "c.mp4")
    (folder / "b.mp4").write_bytes(bytes(CRASHES))

    def rows():
        done = reelgate("-C", copy, "predict", folder.parent, "--csv", status=1, **broken_decoder(tmp_path))
        return list(csv.DictReader(done.stdout.splitlines()))

    first = rows()
    assert [(row["verdict"], "crashes" in row["error"]) for row in first] == [
        ("fake", False),
        ("", True),
        ("real", False),
    ]
    for kept in (copy / ".reelgate/cache/scores").glob("*/*.json"):
        kept.write_text(kept.read_text().replace('"verdict": "real"', '"verdict": "remembered"'))
    assert [row["verdict"] for row in rows()] == ["fake", "", "remembered"]


def test_a_model_that_scores_otherwise_or_does_not_fit_is_refused(demo, tmp_path):
    folder = shutil.copytree(demo.root / MODEL, tmp_path / "model", copy_function=shutil.copyfile)
    (folder / "probe.json").write_text(json.dumps({"score": 2}))
    with pytest.raises(ReelgateError, match="scores its probe .* here, and 2 where it was made"):
        ScoreCache(folder, ClipCache(WorkspaceDir(tmp_path)))
    weights = load_file(demo.root / MODEL / "weights.safetensors")
    save_file({name.replace("conv1", "stem"): value for name, value in weights.items()}, folder / "weights.safetensors")
    with pytest.raises(ReelgateError, match="do not fit the network.*conv1.*Install the versions"):
        Bundle.load(folder)
