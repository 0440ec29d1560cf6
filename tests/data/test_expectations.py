import json
import subprocess
import sys
from dataclasses import replace

import great_expectations as gx
import pytest

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.settings_file import SettingsFile
from reelgate.components.data.findings import AUDIT_VERSION, AuditSettings
from reelgate.components.data.suite import DEFAULT_SUITE, SUITE_FILE
from reelgate.components.data.validation import validate_dataset
from tests.data.auditing import audit, kinds, measures, paired
from tests.helpers import ROOT, add

CAMERAS = ["iphone", "<b>gopro</b>", "iphone", "iphone"]
# Four videos each in train, val and test. The second of each four has another camera, and is the nth take.
VIDEOS = [
    replace(
        v, split=["train", "val", "test"][n // 4], extra=json.dumps({"camera model": CAMERAS[n % 4], "take": f"{n}"})
    )
    for n, v in enumerate(paired(6))
]


def expect(kind, action="warn", **kwargs):
    return {"type": f"expect_{kind}", "kwargs": kwargs, "meta": {"action": action}}


def audited(folder, *expectations, measured=None, videos=VIDEOS):
    (folder / SUITE_FILE).write_text(json.dumps({"expectations": expectations}))
    return audit(videos, measured or measures(videos), folder)


@pytest.mark.parametrize(
    ("action", "aside", "stops"), [("warn", [], False), ("Set aside", ["fake0"], False), ("stop", [], True)]
)
def test_each_action_on_an_extra_column_and_only_training_videos_are_set_aside(tmp_path, action, aside, stops):
    result = audited(
        tmp_path, expect("column_values_to_be_in_set", action, column="Camera Model", value_set=["iPhone"])
    )
    assert [video.id for video in result.videos if not video.split] == aside
    assert [file for finding in result.findings for file in finding.files] == ["/fake0", "/fake2", "/fake4"]
    assert kinds(result) == {"expectation": stops}
    page = next(tmp_path.glob("docs/validations/videos/**/*.html")).read_text()
    assert ("&lt;b&gt;gopro" in page, "<b>gopro" in page) == (True, False)


def test_numbers_conditions_whole_columns_and_empty_ones(tmp_path, caplog):
    holdout = replace(VIDEOS[0], id="h", keys="", dataset="h", role="holdout", split="test", extra='{"licence": "own"}')
    result = audited(
        tmp_path,
        expect("column_values_to_be_between", column="take", max_value=10),
        expect("column_values_to_not_be_in_set", column="take", value_set=["2", 3]),
        expect("column_values_to_be_between", column="take", max_value=10, mostly=0.9),
        expect("column_values_to_not_match_regex", column="path", regex="REAL5"),
        expect("column_values_to_be_between", column="face_size", min_value=50, row_condition='label == "Real"'),
        expect("column_mean_to_be_between", column="take", max_value=5),
        expect("column_distinct_values_to_be_in_set", column="label", value_set=["real"]),
        expect("column_values_to_be_in_set", "set_aside", column="licence", value_set=["own"]),
        expect("column_values_to_be_null", "set_aside", column="take", row_condition="take > 99"),
        measured=measures(VIDEOS, face_size=45),
        videos=[*VIDEOS, holdout],
    )
    assert [finding.message.partition(":")[0] for finding in result.findings] == [
        "Not met by 1 video (/fake5)",
        "Not met by 2 videos (/real1, /fake1)",
        "Not met by 1 video (/real5)",
        "Not met by 1 video (/real0)",
        "Found 5.5",
        "Found ['fake']",
        *["Not checked, since no video has a value that it applies to"] * 2,
    ]
    assert "Traceback" not in caplog.text


def test_a_video_is_set_aside_when_over_half_of_its_frames_fail(tmp_path):
    frames, contents = measures(VIDEOS)
    frames = frames.loc[frames.index.repeat(6)].reset_index(drop=True)
    frames.loc[[0, 1, 2, 6, 7], "brightness"] = 5
    frames.loc[[8, 9], "brightness"] = 250
    result = audit(VIDEOS, (frames, contents), tmp_path)
    assert result.unfit == {"fake0": "exposure: the face is too dark or too bright"}
    assert audit(VIDEOS, (frames, contents), tmp_path, max_brightness=255).unfit == {}


def test_great_expectations_reads_our_suite_and_we_read_one_that_it_saved(tmp_path):
    assert len(gx.ExpectationSuite(**SettingsFile(DEFAULT_SUITE).values()).expectations) == 5
    assert (ROOT / SUITE_FILE).read_text() == DEFAULT_SUITE.read_text()
    condition = gx.expectations.row_conditions.Column("label") == "fake"
    theirs = gx.expectations.ExpectColumnValuesToBeBetween(column="take", min_value=2, row_condition=condition)
    (tmp_path / SUITE_FILE).write_text(json.dumps(gx.ExpectationSuite("ours", [theirs]).to_json_dict()))
    assert [finding.files for finding in audit(VIDEOS, measures(VIDEOS), tmp_path).blocking] == [["/fake0"]]


BETWEEN = "column_values_to_be_between"


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (expect("column_values_to_be_betwen"), f"Did you mean 'expect_{BETWEEN}'"),
        (expect(BETWEEN, column="camera", min_value=1), "no column 'camera'. Did you mean 'camera_model'"),
        (expect(BETWEEN, "stopp", column="take", min_value=1), "unknown action 'stopp'. Did you mean 'stop'"),
        (expect(BETWEEN, None, column="take", min_value=1), "it has no action"),
        (expect(BETWEEN) | {"action": "stop"}, "belongs under meta"),
        (expect(BETWEEN, column="take", min_valeu=1), "Did you mean 'min_value'"),
        (expect(BETWEEN, min_value=1), "column field required"),
        (expect(BETWEEN, column="take", min_value={"$PARAMETER": "min_face"}), "Did you mean 'min_face_size'"),
        (expect(BETWEEN, column="camera_model", min_value=1), "holds only numbers"),
        (expect(BETWEEN, column="take", min_value=1, row_condition="lable == 'real'"), "Did you mean 'label'"),
        (
            expect("column_distinct_values_to_be_in_set", "set_aside", column="take", value_set=[1]),
            "cannot set any aside",
        ),
        (expect(BETWEEN) | {"meta": {"action": "set_aside", "name": "unreadable"}}, "cannot be named"),
    ],
)
def test_mistakes_are_named(tmp_path, expectation, message):
    with pytest.raises(ReelgateError, match=f"expectations.yaml, expectation 2.*{message}"):
        audited(tmp_path, expect("column_to_exist", column="take"), expectation)


def test_the_audit_has_a_new_version_if_its_findings_have_changed(tmp_path):
    """If this fails, raise AUDIT_VERSION so that stored audits are made again, and put the new pair here."""
    videos = [replace(v, keys="g0") if v.id == "real5" else v for v in VIDEOS]
    bad = {"face_size": 39, "sharpness": 0.39, "brightness": 11, "face_found": 0, "broken_flow": 1, "problem": "cut"}
    result = audit(videos, measures(videos, **bad), tmp_path)
    found = [(f.kind, f.blocking, f.files) for f in result.findings], [video.split for video in result.videos]
    assert (AUDIT_VERSION, digest(found)) == (1, "809a801abf37741c")


VALIDATE = """
import subprocess
import sys
from pathlib import Path
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.validation import validate_dataset
from reelgate.components.settings.sections import read_settings

settings = read_settings(workspace := WorkspaceDir.open(Path(sys.argv[1])))
result = validate_dataset(workspace, "a", settings.audit, settings.sweep)
print(result, {"torch", "great_expectations"} & {*sys.modules})
"""


def test_validating_again_loads_no_heavy_library_until_something_changes(store, drawn):
    workspace = store.workspace

    def validate(**settings):
        return validate_dataset(workspace, "a", AuditSettings(**settings), SweepSettings())

    add(store, "a", drawn, "holdout", include=["*/000.mp4"])
    assert "small-face" in kinds(validate(min_face_size=999))
    assert (first := validate()).ok
    (workspace.root / SUITE_FILE).write_text(
        json.dumps({"expectations": [expect("table_row_count_to_equal", "stop", value=4)]})
    )
    assert not (stopped := validate()).ok
    again = subprocess.run([sys.executable, "-c", VALIDATE, workspace.root], capture_output=True, text=True)
    assert again.stdout == f"{stopped} set()\n"
    add(store, "a", drawn, include=["*/00[01].mp4"])
    assert validate() == first


def test_the_manuals_examples_run(tmp_path):
    example = (ROOT / "docs/audit.md").read_text().split("```yaml\n")[1].partition("```")[0]
    (tmp_path / SUITE_FILE).write_text(DEFAULT_SUITE.read_text() + example)
    videos = [replace(v, dataset="uploads", seconds=1 + n, extra='{"licence": "own"}') for n, v in enumerate(VIDEOS)]
    assert kinds(audit(videos, measures(videos), tmp_path)) == {"too-short": False}
