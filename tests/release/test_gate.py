import pytest

from reelgate.components.release.gate import GateSettings, against, on_its_own

GOOD = {"auc": 0.9, "auc_interval": [0.8, 0.95], "videos": 40, "real": 20, "fake": 20, "groups": 20, "accepted": []}


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({}, "pass"),
        ({"auc": 0.7, "auc_interval": [0.5, 0.85]}, "fail"),
        ({"groups": 9}, "insufficient"),
        ({"real": 9}, "insufficient"),
        ({"real": 0, "auc": None, "auc_interval": None}, "insufficient"),
        ({"accepted": ["leak"]}, "fail"),
        ({"accepted": ["shortcut"]}, "pass"),
    ],
)
def test_a_model_on_its_own(change, outcome):
    assert on_its_own(GOOD | change, GateSettings()).outcome == outcome


@pytest.mark.parametrize(
    ("change", "outcome"), [({}, "pass"), ({"auc": 0.89}, "fail"), ({"auc": 1, "groups": 3}, "insufficient")]
)
def test_a_model_against_production(change, outcome):
    assert against(GOOD | change, GOOD, "v1", GateSettings()).outcome == outcome
