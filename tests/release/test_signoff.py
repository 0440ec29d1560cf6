"""What is said of a model to someone who must sign off."""

from math import nan

import pytest

from reelgate.components.common.files import write_text
from reelgate.components.data.manifest import write_manifest
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.measurements import _contenders
from reelgate.components.gate.promotion import promote, rollback
from reelgate.components.gate.sample_size import warning
from reelgate.components.gate.signoff import sign_off
from reelgate.components.gate.summary import brief
from reelgate.components.registry.history import periods_live
from tests.helpers import reelgate, scored, video
from tests.release.test_releasing import POLICY, decided, released


def advice(registry, version):
    return sign_off(registry.read(), version)[0]


def test_the_advice_follows_what_becomes_of_a_model(registry):
    assert "has not been before the gate" in advice(registry, "v1")
    released(registry, "v1")
    for outcome, words in {
        "fail": "Do not ship v2,",
        "insufficient": "Do not ship v2 yet,",
        "pass": "Ship v2.",
    }.items():
        decided(registry, "v2", outcome)
        assert advice(registry, "v2").startswith(words)
    decided(registry, "v4")
    promote(registry, "v2", POLICY)
    assert advice(registry, "v2").startswith("v2 is in production")
    assert advice(registry, "v1").startswith("v1 was in production")
    rollback(registry, "complaints")
    for version in ("v2", "v4"):  # one model, under two names
        assert advice(registry, version).startswith(f"Do not ship {version}. It was in production")
    assert [bool(end) for _, end in periods_live(registry.read()["history"], "v1")] == [True, False]


def test_after_a_rollback_neither_the_list_nor_the_report_says_pass(registry):
    released(registry, "v1", "v2")
    write_text(registry.report("v2"), "<h1>v2</h1><!-- gate -->Ship v2<!-- /gate --><p>the rest")
    reelgate("-C", registry.workspace.root, "rollback", "--reason", "<b>complaints")
    page = registry.report("v2").read_text()
    assert ("Do not ship v2" in page, "Ship v2" in page, "&lt;b&gt;complaints" in page) == (True, False, True)
    assert page.endswith("<p>the rest")
    assert "pass" not in reelgate("-C", registry.workspace.root, "models").stdout.splitlines()[2]


def test_the_findings_in_words(registry):
    old = [video("a", split="train"), video("b", split="val"), video("c", split="train")]
    new = [
        video("a", "fake", split="train"),
        old[1],
        video("d", dataset="new", split="train"),
        video("t", split="test"),
    ]
    for version, videos in {"v1": old, "v2": new}.items():
        write_manifest(registry.folder(version) / "videos.csv", videos)
    holdout = scored([0.9, 0.2, 0.05, nan], [], "held", "lips")
    evidence = Evidence(
        scored([0.9, 0.9, 0.9, 0.1], [0.1] * 9 + [0.8]) + holdout,
        scored([0.9, 0.9, 0.1, 0.1], [0.1] * 8 + [0.8] * 2),
        against="v1",
        holdouts=["held"],
    )
    released(registry, "v1")
    decided(registry, "v2")
    with registry.changing() as state:
        state["models"]["v2"]["gate"]["brief"] = found = brief(registry, "v2", evidence)
    assert sign_off(registry.read(), "v2")[1:] == [
        "On 14 test videos, it catches 75 of 100 fakes and flags 10 of 100 real videos.",
        "v1, which was in production, catches 50 of 100 fakes and flags 20 of 100 real videos.",
        "On 4 videos of 'held', it catches 25 of 100 fakes.",
        "Against the data of v1, it adds 1 video of 'new'; it drops 1 video of 'd'; it relabels 1 video of 'd'.",
        "It misses most fakes of lips (1 of 4 caught).",
    ]
    assert [row["score"] for row in found["mistakes"]] == [0.8, 0.05, 0.1, 0.2]


@pytest.mark.parametrize(
    ("best", "withdrawn", "expected"), [("v1", "", ["v1", "v3"]), (None, "", ["v3"]), ("v1", "v1", ["v2", "v3"])]
)
def test_the_best_earlier_model_is_sought_among_the_last_winner_and_what_was_live_since(best, withdrawn, expected):
    history = [{"event": "promote", "model": name} for name in ("v1", "v2", "v3", "v4")]
    history.insert(3, {"event": "gate", "model": "v4", "best": best})
    models = {name: {"bundle": name, "withdrawn": name == withdrawn} for name in ("v1", "v2", "v3", "v4", "v5")}
    assert _contenders({"history": history, "models": models, "production": "v4"}, "v5") == expected


def test_a_test_side_that_is_too_small_is_known_when_the_data_is_added(workspace, drawn):
    said = reelgate("-C", workspace.root, "data", "add", "a", drawn).stdout
    assert "too small for the gate" in said
    enough = [video(f"{n}{k}", k, group=str(n), split="test") for n in range(14) for k in ("real", "fake")]
    assert warning(enough, POLICY, 0.2) is None
    assert "1 more group. Add about 5 groups" in warning(enough[2:], POLICY, 0.2)
