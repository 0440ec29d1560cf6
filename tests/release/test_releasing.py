import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic
from reelgate.components.common.parallel import in_threads
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.promotion import circumstances, lapse, promote, rollback, set_shadow
from reelgate.components.registry.history import moment_of
from reelgate.components.settings.sections import Settings
from tests.helpers import reelgate, reelgate_json

POLICY = Settings().policy


def decided(registry, version, outcome="pass"):
    with registry.changing() as state:
        gate = {"outcome": outcome, "reason": "so it was", "decision": None, "rules": []}
        state["models"][version]["gate"] = gate | circumstances(registry, state, version, POLICY)


def released(registry, *versions):
    for version in versions:
        decided(registry, version)
        promote(registry, version, POLICY)


def test_a_decision_lapses_when_production_the_policy_or_the_data_changes(registry):
    decided(registry, "v2")
    assert "policy has changed" in lapse(registry, registry.read(), "v2", POLICY.model_copy(update={"min_auc": 0.6}))
    released(registry, "v1")
    with pytest.raises(ReelgateError, match="lapsed for v2: production has changed"):
        promote(registry, "v2", POLICY)
    decided(registry, "v2")
    registry.workspace.manifest.parent.mkdir()
    registry.workspace.manifest.write_text("dataset")
    assert "data has changed" in lapse(registry, registry.read(), "v2", POLICY)
    assert registry.resolve("production") == "v1"


def test_of_two_promotions_at_once_only_the_first_holds(registry):
    for version in ("v1", "v2"):
        decided(registry, version)
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(promote, registry, version, POLICY) for version in ("v1", "v2")]
    assert sorted(bool(one.exception()) for one in tries) == [False, True]


def test_each_rollback_goes_further_back(registry):
    released(registry, "v1", "v2", "v3")
    assert [rollback(registry, "")["model"] for _ in range(2)] == ["v2", "v1"]
    with pytest.raises(ReelgateError, match="no earlier model"):
        rollback(registry, "")
    assert registry.resolve("production") == "v1"


def test_a_withdrawn_model_comes_back_only_by_override_under_any_name(registry):
    released(registry, "v1")
    decided(registry, "v4")
    released(registry, "v2")
    rollback(registry, "complaints")
    for version in ("v2", "v4"):  # both have a pass against v1
        with pytest.raises(ReelgateError, match="withdrawn"):
            promote(registry, version, POLICY)
    promote(registry, "v4", POLICY, "the complaints were wrong")
    assert registry.withdrawn_as("v2") is None
    assert rollback(registry, "")["model"] == "v1"


def test_a_changed_file_keeps_a_version_out_of_production(registry):
    released(registry, "v1", "v2")
    for version in ("v1", "v3"):
        (registry.folder(version) / "model.json").write_text("{}")
    with pytest.raises(ReelgateError, match="v1 is damaged: model.json"):
        rollback(registry, "")
    with pytest.raises(ReelgateError, match="v3 is damaged"):
        promote(registry, "v3", POLICY, "even so")
    assert registry.resolve("production") == "v2"


def test_promotion_ends_the_shadow(registry):
    set_shadow(registry, "v1")
    released(registry, "v1")
    assert registry.read()["shadow"] is None


def test_promote_and_rollback_load_none_of_the_heavy_libraries(registry):
    released(registry, "v1")
    decided(registry, "v2")
    for command in (["promote", "v2"], ["rollback"]):
        arguments = [sys.executable, "-X", "importtime", "-m", "reelgate", "-C", registry.workspace.root, *command]
        imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
        loaded = {line.split("|")[-1].strip() for line in (imports + registry.workspace.log.read_text()).splitlines()}
        assert "reelgate.components.gate.policy" in loaded
        assert not {"torch", "prefect", "ray", "bentoml", "scipy"} & loaded


def test_who_and_why_stay_visible(registry):
    root = registry.workspace.root
    decided(registry, "v1", "fail")
    assert "gate says fail" in reelgate("-C", root, "promote", "v1", status=1).stderr
    reelgate("-C", root, "promote", "v1", "--force", "--reason", "[red]a\x1b[2J trial", REELGATE_ACTOR="on call")
    told = reelgate("-C", root, "history").stdout
    assert all(part in told for part in ("on call", "OVERRIDE of the gate (fail)", "[red]a\\x1b[2J trial"))
    assert [warning["kind"] for warning in reelgate_json("-C", root, "status")["warnings"]] == ["override", "only-copy"]
    released(registry, "v2")
    assert "overridden" in reelgate("-C", root, "models").stdout.splitlines()[1]


def test_history_says_what_was_live_then(registry):
    released(registry, "v1", "v2")
    with registry.changing() as state:
        for event, time in zip(
            state["history"], ["2026-03-01T10:00:00+00:00", "2026-03-08T23:30:00+00:00"], strict=True
        ):
            event["time"] = time

    def live(at, zone="UTC"):
        return reelgate_json("-C", registry.workspace.root, "history", "--at", at, TZ=zone)["production"]

    assert [live(at) for at in ("2026-02-28", "2026-03-01", "2026-03-08 23:00", "2026-03-08")] == [
        None,
        "v1",
        "v1",
        "v2",
    ]
    assert live("2026-03-08", "CET-1") == "v1"


@pytest.mark.parametrize(
    "text", ["2027-03-14", "2027/3/14", "14.03.2027", "3/14/2027", "14 March 2027", "mar 14, 2027"]
)
def test_a_day_as_people_write_it(text):
    assert moment_of(text) == datetime(2027, 3, 14, 23, 59, 59).astimezone()
    assert moment_of(f"{text} 14:05") == datetime(2027, 3, 14, 14, 5).astimezone()


@pytest.mark.parametrize(
    ("text", "message"),
    [("01/02/2027", "2027-01-02 or 2027-02-01"), ("soon", "not a date"), ("", "not a date"), ("March 2027", "no day")],
)
def test_a_date_that_is_unclear(text, message):
    with pytest.raises(ReelgateError, match=message):
        moment_of(text)


KILLED = """
import os, sys
from reelgate.cli.main import main
left = int(sys.argv.pop(1))

def count(event, arguments):
    global left
    if event in ("open", "os.rename", "os.remove") and "/registry" in str(arguments[0]) and "/ws/" in str(arguments[0]):
        if not (left := left - 1):
            os.kill(os.getpid(), 9)

sys.addaudithook(count)
main()
"""


def test_a_promotion_that_is_killed_at_any_step_is_whole_or_has_not_happened(registry):
    released(registry, "v1")
    decided(registry, "v2")
    before, outcomes = registry.file.read_bytes(), []
    for step in range(1, 99):
        registry.file.write_bytes(before)
        command = [sys.executable, "-c", KILLED, str(step), "-C", registry.workspace.root, "promote", "v2"]
        status, state = subprocess.run(command, capture_output=True).returncode, registry.read()
        assert (state["production"], len(state["history"])) in [("v1", 1), ("v2", 2)]
        outcomes.append((status, state["production"]))
        if not status:
            break
    assert set(outcomes) == {(-9, "v1"), (-9, "v2"), (0, "v2")}


def test_racing_promotions_make_one_entry_and_clear_up_after_a_killed_one(registry):
    killed = atomic(registry.file)
    killed.__enter__().write_text("half")
    made = list(in_threads(lambda _: promote(registry, "v1", GateSettings(), "a race"), range(4), 4))
    assert (sum(map(bool, made)), len(registry.read()["history"])) == (1, 1)
    assert not list(registry.workspace.root.rglob(".partial-*"))
