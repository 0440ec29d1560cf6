from datetime import UTC, datetime, timedelta

import pytest

from reelgate.components.common.files import read_json, write_json
from reelgate.components.operations import heartbeat
from reelgate.components.settings.sections import ScheduleSettings
from tests.helpers import reelgate, reelgate_json
from tests.support.servers import wait_for


def backdate(workspace, **ages):
    file = workspace.state / "heartbeat/scheduler.json"
    times = {name: (datetime.now(UTC) - timedelta(minutes=age)).isoformat() for name, age in ages.items()}
    write_json(file, read_json(file) | times)


def test_a_scheduler_is_alive_then_hung_then_stopped(workspace, webhook):
    workspace.params.write_text(f"schedule: {{heartbeat_url: '{webhook.url}'}}")
    with workspace.lock("scheduler"), heartbeat.beating(workspace, ScheduleSettings()):
        wait_for(lambda: webhook.received)
        reelgate("-C", workspace.root, "schedule", "--check")
        backdate(workspace, seen=4)
        assert "not been heard from" in reelgate("-C", workspace.root, "schedule", "--check", status=1).stderr
    health = heartbeat.health(workspace)
    assert (health["alive"], health["stopped"], health["problems"]) == (False, True, [])


def test_one_that_died_is_a_warning_at_once(workspace):
    with pytest.raises(OSError, match="died"), heartbeat.beating(workspace, ScheduleSettings()):
        raise OSError("died")
    assert [warning["kind"] for warning in reelgate_json("-C", workspace.root, "status")["warnings"]] == ["scheduler"]


def test_a_pool_without_workers_shows_as_a_job_that_is_overdue(workspace):
    heartbeat.register(workspace, ScheduleSettings(work_pool="gpu", retrain="off", monitor="off"))
    assert heartbeat.health(workspace)["alive"]
    backdate(workspace, since=80, seen=80)
    assert "reevaluate was due" in heartbeat.health(workspace)["problems"][0]
    heartbeat.job_began(workspace, "reevaluate")
    assert heartbeat.health(workspace)["alive"]
