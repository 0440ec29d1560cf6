"""What earlier releases wrote. The bundle has random weights, and answer.json is what its release made of the clip."""

import json

import pytest

from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from tests.helpers import ROOT, encode, talking


def test_a_bundle_of_format_1_scores_as_it_did_and_can_be_saved_again(tmp_path):
    folder, clip = ROOT / "tests/stored/bundle-1", encode(tmp_path / "clip.mkv", talking(1, 12), "ffv1")
    then = json.loads((folder / "answer.json").read_text())
    Bundle.load(folder).save(tmp_path)
    for place in (folder, tmp_path):
        now = Predictor(Bundle.load(place)).predict(clip, "clip.mkv")
        assert (now["verdict"], now["reason"], now.keys()) == (then["verdict"], then["reason"], then.keys())
        scores = [
            [answer["score"], *(frame["score"] for frame in answer["faces"][0]["frames"])] for answer in (now, then)
        ]
        assert scores[0] == pytest.approx(scores[1], abs=1e-3)
