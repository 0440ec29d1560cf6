"""A month of unattended work, on the Prefect server that `reelgate schedule` starts."""

import csv
import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from sklearn.metrics import roc_auc_score

from reelgate.components.common.servers import free_port
from reelgate.components.data.store import Store
from reelgate.components.registry.registry import Registry
from tests.helpers import reelgate, reelgate_json
from tests.support.servers import REELGATE, listens, wait_for
from tests.support.toy import draw_pairs, toy_workspace

BLOCK = """
import sys
from prefect.blocks.notifications import CustomWebhookNotificationBlock as Block
Block(name="alerts", url=sys.argv[1], json_data={"subject": "{{subject}}"}).save("alerts")
"""


class Prefect:
    def __init__(self, port, workspace):
        self.password = (workspace.state / "prefect-password").read_text()
        self.url = f"http://127.0.0.1:{port}/api"
        self.client = httpx.Client(base_url=self.url, auth=tuple(self.password.split(":")), timeout=60, trust_env=False)

    def ask(self, method, route, **options):
        """Prefect answers 503 while its SQLite file is locked, and counts on clients to try again."""
        answers = (self.client.request(method, route, **options) for _ in range(20))
        return next(answer for answer in answers if answer.status_code != 503).raise_for_status()

    def deployments(self):
        found = self.ask("POST", "/deployments/filter").json()
        return {deployment["entrypoint"].split(".")[-1]: deployment for deployment in found}

    def pause(self, job):
        self.ask("POST", f"/deployments/{self.deployments()[job]['id']}/pause_deployment")

    def run(self, job):
        """As its Run button does, since a test cannot wait for Monday."""
        run = self.ask("POST", f"/deployments/{self.deployments()[job]['id']}/create_flow_run", json={}).json()

        def ended():
            state = self.ask("GET", f"/flow_runs/{run['id']}").json()["state_type"]
            return state in ("COMPLETED", "FAILED", "CRASHED") and state

        return wait_for(ended, 900, pause=1)


@pytest.fixture
def month(tmp_path, webhook):
    more = f"notify: {{webhook: '{webhook.url}', blocks: custom-webhook/alerts}}\n"
    more += "schedule: {reevaluate: '* * * * *', monitor: off, settle_seconds: 0}\n"
    workspace = toy_workspace(tmp_path / "ws", draw_pairs(tmp_path / "first", range(30)), more)
    port = free_port("127.0.0.1", 0)
    command = [*REELGATE, "-C", workspace.root, "schedule", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            assert any(line.startswith("Watching") for line in scheduler.stderr)
            prefect = Prefect(port, workspace)
            variables = {"PREFECT_API_URL": prefect.url, "PREFECT_API_AUTH_STRING": prefect.password, "HOME": tmp_path}
            subprocess.run(
                [sys.executable, "-c", BLOCK, webhook.url], env=variables | {"DO_NOT_TRACK": "1"}, check=True
            )
            yield workspace, prefect
        finally:
            scheduler.terminate()
            assert "Traceback" not in scheduler.communicate()[1]
    wait_for(lambda: not listens(port), 60)


def test_a_month(month, webhook, tmp_path):
    workspace, prefect = month
    root, registry = workspace.root, Registry(workspace)

    def heard():
        return [(message["event"], message["model"]) for message in webhook.received if "event" in message]

    def scores():
        clips = [tmp_path / "first/real/000.mp4", root / "inbox/ripples/fake/ripple/100.mp4"]
        return reelgate("-C", root, "predict", *clips, "--json").stdout

    assert httpx.post(f"{prefect.url}/deployments/filter", trust_env=False).status_code == 401
    crons = {job: [s["schedule"]["cron"] for s in found["schedules"]] for job, found in prefect.deployments().items()}
    assert crons == {"reevaluate": ["* * * * *"], "retrain": ["30 2 * * 1"], "monitor": []}
    assert prefect.run("retrain") == "COMPLETED"
    assert heard() == [("promotion", "v1")]

    # A new kind of fake arrives, and the clock alone starts the re-evaluation.
    draw_pairs(tmp_path / "ripples", range(100, 130), "ripple").rename(root / "inbox/ripples")
    first_scores = scores()
    wait_for(lambda: ("regression", "v1") in heard(), 600)
    prefect.pause("reevaluate")
    assert prefect.run("retrain") == "COMPLETED"
    assert heard()[-1] == ("promotion", "v2")
    assert scores() != first_scores

    assert reelgate_json("-C", root, "rollback", "--reason", "complaints")["model"] == "v1"
    assert scores() == first_scores
    # The code, settings and data are the same, so nothing runs.
    logged = len(workspace.log.read_text())
    assert prefect.run("retrain") == "COMPLETED"
    assert "Stage '" not in workspace.log.read_text()[logged:]
    assert (registry.resolve("production"), registry.resolve("latest")) == ("v1", "v2")

    store = Store(workspace)
    videos = store.current()
    labels = iter(random.Random(0).sample(given := [v.label for v in videos if v.split != "test"], len(given)))
    store.save([v if v.split == "test" else replace(v, label=next(labels)) for v in videos], "shuffle")
    assert prefect.run("retrain") == "COMPLETED"
    assert heard()[:4] == [("promotion", "v1"), ("regression", "v1"), ("promotion", "v2"), ("rollback", "v1")]
    assert heard()[-1] == ("refusal", "v3")
    assert [m["subject"] for m in webhook.received if "subject" in m] == [f"reelgate: {event}" for event, _ in heard()]
    assert "relabelled" in [warning["kind"] for warning in reelgate_json("-C", root, "status")["warnings"]]

    workspace.params.write_text(workspace.params.read_text() + "sead: 1\n")
    assert prefect.run("monitor") == "FAILED"
    assert heard()[-1] == ("failure", None)
    workspace.params.write_text(workspace.params.read_text().replace("sead: 1\n", ""))

    events = reelgate_json("-C", root, "history")["events"]
    told = [(event["event"], event.get("gate") or event.get("dataset"), event["model"]) for event in events]
    assert told[:13] == [
        ("trained", None, "v1"),
        ("gate", "pass", "v1"),
        ("promote", "pass", "v1"),
        ("evaluation", "first", "v1"),
        ("evaluation", "ripples", "v1"),
        ("regression", "ripples", "v1"),
        ("dataset", "ripples", None),  # only now may anything train on it
        ("trained", None, "v2"),
        ("gate", "pass", "v2"),
        ("promote", "pass", "v2"),
        ("evaluation", "first", "v2"),
        ("evaluation", "ripples", "v2"),
        ("rollback", None, "v1"),
    ]
    assert ("gate", "fail", "v3") in told
    assert (events[4]["videos"] > 50, events[2]["by"][:12], events[12]["reason"]) == (
        True,
        "the schedule",
        "complaints",
    )
    assert "ripples" in (root / "reports/over-time/index.html").read_text()
    check_audit(Path(reelgate_json("-C", root, "audit", "v2")["folder"]))


def check_audit(folder):
    """Its figures follow from its scores, without reelgate."""

    def auc(file):
        rows = list(csv.DictReader(file.read_text().splitlines()))
        return roc_auc_score([row["label"] == "fake" for row in rows], [float(row["score"]) for row in rows])

    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    assert auc(folder / "scores.csv") == pytest.approx(json.loads((folder / "metrics.json").read_text())["auc"])
    (gate,) = folder.glob("gate/*")
    rules = {rule["name"]: rule for rule in json.loads((gate / "decision.json").read_text())["rules"]}
    assert auc(gate / "candidate.csv") - auc(gate / "production.csv") == pytest.approx(
        rules["no worse overall"]["value"]
    )
    provenance = (folder / "provenance.json").read_text()
    assert (json.loads(provenance)["seed"], '"torch"' in provenance, "/hook" in provenance) == (0, True, False)
    videos, scored = (list(csv.DictReader((folder / f).read_text().splitlines())) for f in ("videos.csv", "scores.csv"))
    assert {row["id"] for row in videos if row["split"] == "test"} == {row["id"] for row in scored}
    assert {row["dataset"] for row in videos if row["split"] == "train"} == {"first", "ripples"}
