import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from reelgate.components.data import audit_run, findings
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.findings import AuditSettings
from reelgate.components.data.manifest import LABELS
from reelgate.components.data.measures import measure
from reelgate.components.data.shortcuts import find_shortcut
from reelgate.components.data.splits import assign
from tests.data.auditing import audit, kinds, measures, paired
from tests.helpers import add, all_frames, encode, talking, video


def test_single_bad_videos_are_set_aside_from_training_with_their_reasons(tmp_path):
    videos = sorted(assign(paired(30), {}, {}), key=lambda video: video.split != "train")
    bad = {"face_size": 20, "sharpness": 0.0, "brightness": 3, "face_found": 0, "broken_flow": 1, "problem": "cut"}
    result = audit(videos, measures(videos, **bad), tmp_path)
    expected = ["small-face", "blurred", "exposure", "no-face", "flow", "unreadable"]
    assert [v.aside.split(":")[0] for v in result.videos if not v.split] == expected
    assert kinds(result) == dict.fromkeys(expected, False)
    strict = audit(videos, measures(videos, **bad), tmp_path / "again", max_set_aside=0.05)
    assert kinds(strict)["quality"]


def test_poor_videos_stay_in_the_test_and_only_what_does_not_decode_leaves_it(tmp_path):
    videos = sorted(assign(paired(30), {}, {}), key=lambda video: video.split != "test")
    result = audit(videos, measures(videos, face_found=0, sharpness=0.0, problem="cut"), tmp_path)
    assert [video.split for video in result.videos[:6:2]] == ["test", "test", ""]
    assert "kept for validation or test" in result.findings[0].message


def test_one_class_stops_a_run(tmp_path):
    videos = assign([video(f"v{n}") for n in range(9)], {}, {})
    (finding,) = audit(videos, measures(videos), tmp_path).blocking
    assert "no usable fake videos" in finding.message


@pytest.mark.parametrize("accept", [(), ("leak", "shortcut")])
def test_leaks_and_shortcuts_stop_a_run_unless_accepted(tmp_path, accept):
    videos = paired(15, {"codec": "mpeg4"}, codec="h264", given="train")
    videos = assign([*videos, video("t", keys="g0", given="test"), video("u", "fake", given="test")], {}, {})
    result = audit(videos, measures(videos), tmp_path, accept=accept)
    assert kinds(result) == {"leak": not accept, "shortcut": not accept}
    assert "codec (real" in result.findings[1].message


def test_real_and_fake_from_different_sources_are_a_shortcut(tmp_path):
    videos = assign(paired(15, {"dataset": "other", "width": 256}, width=1024, height=256), {}, {})
    (finding,) = audit(videos, measures(videos), tmp_path).blocking
    assert "as a whole" in finding.message
    assert "resolution" in finding.message


def test_portraits_beside_videos_are_no_shortcut_since_their_twins_balance_them(tmp_path):
    portraits = [video(f"p{n}", dataset="portraits", codec="jpeg", frames=1) for n in range(200)]
    videos = assign(paired(15, codec="h264") + portraits, {}, {})
    assert kinds(audit(videos, measures(videos), tmp_path)) == {"twinned": False}


def test_luck_is_not_a_shortcut():
    random = np.random.default_rng(0)
    for _ in range(5):
        videos = [
            video(f"v{n}", LABELS[n % 2], group=f"g{n}", bit_rate=random.random(), seconds=random.random())
            for n in range(24)
        ]
        assert find_shortcut(videos, {}) is None


def audited(store, name):
    videos = store.current()
    found = measure(videos, ClipCache(store.workspace), [])
    return audit_run.audit_and_report(ClipCache(store.workspace), videos, found, AuditSettings(), name)


def test_uadfv_has_a_shortcut(store, samples):
    add(store, "uadfv", samples / "uadfv")
    (finding,) = audited(store, "uadfv").blocking
    assert finding.kind == "shortcut"
    assert "codec" in finding.message


def test_faceforensics_has_none(store, samples):
    add(store, "ff", samples / "faceforensics", include=["*/c23/*"])
    assert (len({video.group for video in store.current()}), find_shortcut(store.current(), {})) == (26, None)
    store.save(store.current()[::3], "fewer faces to find")
    assert audited(store, "ff").findings == []


def test_real_footage_that_is_blurred_dark_or_small_is_found(store, samples, tmp_path):
    frames = all_frames(samples / "awkward/upright.mp4")[:12]
    changes = {
        "": lambda frame: frame,
        "blurred": lambda frame: cv2.GaussianBlur(frame, (0, 0), 6),
        "exposure": lambda frame: frame // 16,
        "small-face": lambda frame: cv2.resize(frame, (90, 72), interpolation=cv2.INTER_AREA),
    }
    for kind, change in changes.items():
        encode(tmp_path / f"is {kind}.mp4", [change(frame) for frame in frames])
    add(store, "a", tmp_path, label="real", role="holdout")
    found = {f.kind: [file.split("is ")[-1][:-4] for file in f.files] for f in audited(store, "a").findings if f.files}
    assert found == {kind: [kind] for kind in changes if kind}


def test_the_dataset_page(store, tmp_path):
    (folder := tmp_path / "clips/real").mkdir(parents=True)
    encode(folder / "face.mp4", talking(0, 24))
    encode(folder / "<script>.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)
    (train := tmp_path / "clips/train").mkdir()
    add(store, "a", folder.rename(train / "real").parents[1])
    store.save([replace(video, split="train") for video in store.current()], "all for training")
    audited(store, "a")
    page = findings.page(store.workspace, "a")
    assert "&lt;script&gt;.mp4<td>real<td>no-face" in page.read_text()
    assert len(list(page.parent.glob("sheets/*.jpg"))) == 1
    assert [video.split for video in store.as_audited()] == ["", "train"]
    links = re.findall(r'<li><a href="([^"]+)"', (page.parent / "data-docs/index.html").read_text())
    docs = [page.parent / "data-docs" / link for link in links]
    assert any("sharpness" in path.read_text() for path in docs)
    assert not any('src="http' in path.read_text() for path in docs)
