"""A vendor's table of scores."""

import json
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.tables import read_rows
from reelgate.components.evaluation.scores import Score
from reelgate.components.exchange.exporting import export
from reelgate.components.exchange.score_file import read_scores
from reelgate.components.gate import measurements, promotion
from reelgate.components.gate.policy import GateSettings
from reelgate.components.inference.batch import predict_all
from reelgate.components.operations.evaluation import evaluate
from reelgate.components.reports.audit_folder import write_audit
from reelgate.components.reports.model_comparison import compare
from reelgate.components.settings.sections import Settings
from tests.helpers import video
from tests.support.foreign import vendor_csv

A, B, C = "a" * 32, "b" * 32, "c" * 32
VIDEOS = [video("d/real/1.mp4", id=A), video("d/fake/1.mp4", "fake", id=B), video("d/fake/Zoë.mp4", "fake", id=C)]


def read(tmp_path, text, name="vendor.csv"):
    (tmp_path / name).write_text(text)
    return read_scores(tmp_path / name, VIDEOS)


@pytest.mark.parametrize(
    "text",
    [
        "path,score\nreal/1.mp4,0.25\n/d/fake/1.mp4,0.5\nZoë.mp4,\n",
        "\ufeffVendor results\n\nFile Name;Fake score;\nREAL\\1.MP4;0,25\n;\n./fake/1;0,5\nZoe\u0308.mp4;N/A\n",
        "url\tprobability\nhttps://v.example/in/real/1.mp4?s=1\t25%\nhttps://v.example/in/fake/1.mp4\t50 %\nZoë\t-\n",
        f"id,score\n{A[:8]},2.5e-1\n{B.upper()}{A},.5\n{C},\n",
        f"id,path,score\n{A},1.mp4,0.25\n7,fake/1.mp4,0.5\n7,fake/1.mp4,0.5\nZoë,,nan\n",
    ],
)
def test_a_table_reads_the_same_however_it_names_videos_and_writes_numbers(tmp_path, text):
    assert read(tmp_path, text) == ({A: 0.25, B: 0.5, C: None}, [])


def test_json_is_read_and_a_row_is_never_given_to_a_namesake_in_another_folder(tmp_path):
    text = json.dumps([{"file": f"/in/{name}.mp4", "score": -3} for name in ("real/1", "real/Zoë", "x/1")])
    assert read(tmp_path, text, "a.json") == ({A: -3}, ["/in/real/Zoë.mp4", "/in/x/1.mp4"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,score\n1.mp4,1", "line 2: '1.mp4' fits 2 videos"),
        ("path,score\nreal/1.mp4,1\nd/real/1.mp4,2", "line 3: .* has another score at line 2"),
        ("path,score\nreal/1.mp4,high", "line 2: the score 'high' is not a number"),
        ("path,score\nreal/1.mp4,1e999", "is not a number"),
        ("path;score\nreal/1.mp4;1,250\nfake/1.mp4;870", "line 2: the comma in '1,250'"),
        ("path,confidence\nreal/1.mp4,1", "needs the columns 'path' .or 'id'. and 'score'"),
        ("path,score\nother.mp4,1", r"its rows \(other.mp4\) name no video"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(ReelgateError, match=cause):
        read(tmp_path, text)


def test_videos_that_it_lacks_are_counted_and_are_not_held_against_it(site, tmp_path):
    fakes, reals = ([video for video in site.test if video.fake == fake] for fake in (True, False))
    rows = [f"{v.id},70" for v in fakes[3:]] + [f"{v.id},{50 - n}" for n, v in enumerate(reals)]
    (file := tmp_path / "vendor.csv").write_text("\n".join(["id,score", f"{fakes[2].id},", "elsewhere.mp4,1", *rows]))
    with pytest.raises(ReelgateError, match="a score for 0 real and 0 fake of the .* Give its own threshold"):
        site.scores(file)
    result = site.scores(file, threshold=50)
    assert (result["threshold"], result["unmatched"], result["test"]["missing"]) == (50, 1, 2)
    assert f"no row for 2 of {len(site.test)} test videos" in Path(result["report"]).read_text()

    figures = evaluate(site.workspace, "v1", "ours", Settings(), False)
    assert (figures["missing"], figures["abstained"], figures["loss"]) == (2, 1, None)
    assert figures["confusion"] == {"tp": len(fakes) - 3, "fn": 1, "fp": 1, "tn": len(reals) - 1}
    assert Path(figures["scores"]).read_text().count(",missing,") == 2

    site.network()
    table = compare(site.registry, ["v1", "v2"], None, site.clips)
    assert (table["videos"], [model["missing"] for model in table["models"]]) == (len(site.test) - 2, [2, 0])
    assert "left out for every model" in table["notes"][0]
    decision = measurements.judge(site.registry, "v2", GateSettings(baseline="v1"), site.clips)
    assert next(r["count"] for r in decision["rules"] if r["name"] == "baseline: coverage") == len(site.test) - 2


def test_calibration_keeps_its_order_and_reads_no_test_video(site, tmp_path):
    result = site.scores(file := vendor_csv(tmp_path / "vendor.csv", [*site.val, *site.test]))
    raw = [float(line.split(",")[1]) for line in file.read_text().splitlines()[-len(site.test) :]]
    assert result["test"]["auc"] == pytest.approx(roc_auc_score([video.fake for video in site.test], raw))
    assert all(0 < row.score < 1 for row in read_rows(site.registry.folder("v1") / "scores.csv", Score))
    assert site.scores(vendor_csv(tmp_path / "other.csv", site.val))["threshold"] == pytest.approx(result["threshold"])


def test_it_is_audited_and_never_served(site, tmp_path):
    site.scores(vendor_csv(tmp_path / "vendor.csv", site.videos), threshold=50)
    registry, policy = site.registry, GateSettings()
    write_audit(registry, "v1", site.point, tmp_path / "audit")
    assert "was imported from vendor.csv" in (tmp_path / "audit/index.html").read_text()
    for attempt in (
        lambda: promotion.promote(registry, "v1", policy, "by force"),
        lambda: promotion.set_shadow(registry, "v1"),
        lambda: measurements.judge(registry, "v1", policy, site.clips),
        lambda: next(predict_all(registry.folder("v1"), "v1", [site.test[0].path], tmp_path)),
        lambda: export(registry, "v1", tmp_path / "export"),
    ):
        with pytest.raises(ReelgateError, match="never served.*set gate.baseline to v1"):
            attempt()
    assert (registry.read()["production"], registry.read()["shadow"]) == (None, None)
