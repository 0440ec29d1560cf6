import json

import av
import numpy as np
import pytest

from reelgate.components.video.boxes import overlap
from reelgate.components.video.clips import read_clips
from tests.helpers import FLOW, reelgate


@pytest.fixture(scope="module")
def answers(demo, samples):
    files = sorted((samples / "awkward").iterdir())
    lines = reelgate("-C", demo.root, "predict", *files, "--json", status=1).stdout.splitlines()
    assert [json.loads(line)["file"] for line in lines] == list(map(str, files))
    return {file.name: json.loads(line) for file, line in zip(files, lines, strict=True)}


def column(answer, name):
    return np.array([frame[name] for frame in answer["faces"][0]["frames"]])


@pytest.mark.parametrize(
    "name",
    [
        "upright.mp4",
        "rotated_90.mp4",
        "rotated_180.mp4",
        "non_square_pixels.mp4",
        "hevc_10bit.mov",
        "no_duration.webm",
        "variable_rate.mp4",
    ],
)
def test_the_same_upright_face_at_the_right_times(answers, samples, name):
    answer = answers[name]
    assert (len(answer["faces"]), answer["model"]) == (1, "v1")
    assert overlap(column(answer, "box"), np.array([[103, 104, 204, 249]])).min() > 0.75
    assert column(answer, "time")[0] == 0
    with av.open(str(samples / "awkward" / name)) as container:
        stamps = np.array([frame.time for frame in container.decode(video=0)])
    assert set(column(answer, "time")) <= set((stamps - stamps[0]).round(3))
    assert column(answer, "time")[-1] > stamps[-11]  # within the longest interval of the end


@pytest.mark.parametrize("name", ["phone_photo.jpg", "one_frame.mp4"])
def test_one_frame_is_scored_by_the_spatial_stream(answers, name):
    assert "spatial stream alone" in answers[name]["reason"]
    assert overlap(column(answers[name], "box"), np.array([[103, 104, 204, 249]])).min() > 0.75


@pytest.mark.parametrize(
    "name",
    [
        "four_frames.mp4",
        "face_comes_late.mp4",
        "blank_middle.mp4",
        "close_up.mp4",
        "face_at_edge.mp4",
        "still_face.mp4",
    ],
)
def test_these_are_scored(answers, name):
    assert len(answers[name]["faces"]) == 1
    assert 0 < answers[name]["score"] < 1


def test_a_still_face_has_no_flow_and_a_gap_is_not_bridged(samples):
    still, gap = (
        read_clips(samples / "awkward" / n, [FLOW]).clips[FLOW] for n in ("still_face.mp4", "blank_middle.mp4")
    )
    assert still.pixels[..., 2].mean() < 2
    assert gap.pixels[..., 2].mean(axis=(1, 2)).max() < 60
    assert np.diff(gap.times).max() > 0.9


def test_the_verdict_follows_the_more_suspect_of_two_faces(answers):
    answer = answers["two_faces.mp4"]
    assert len(answer["faces"]) == 2
    assert answer["score"] == max(face["score"] for face in answer["faces"])


def test_a_file_that_ends_early_and_one_with_no_face(answers):
    assert answers["cut_short.mp4"]["score"] is not None
    assert "ends early" in answers["cut_short.mp4"]["reason"]
    assert [answers["no_face.mp4"][key] for key in ("verdict", "score", "faces")] == ["abstain", None, []]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cut_before_index.mp4", "index"),
        ("audio_only.mp4", "no video track"),
        ("empty.mp4", "empty"),
        ("web_page.mp4", "web page"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(answers, name, cause):
    assert answers[name].keys() == {"file", "error"}
    assert cause in answers[name]["error"].split(f"{name}: ")[1]
