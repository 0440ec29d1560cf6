import ipaddress
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import reelgate, reelgate_json


def test_the_demo_passes_the_gate_on_merit_and_serves_right_verdicts(demo):
    result = demo.result
    assert (result["model"], result["gate"], result["promoted"]) == ("v1", "pass", True)
    assert result["verdicts"] == {"real": "real", "fake": "fake"}
    assert set(result["stages"].values()) == {"ran"}
    assert result["test"]["auc_interval"][0] > 0.5
    assert reelgate_json("-C", demo.root, "models")[0]["production"]


def test_it_stays_on_loopback(demo):
    if not demo.trace:
        pytest.skip("needs strace, and the right to make a network namespace")
    calls = demo.trace.read_text()
    addresses = set(re.findall(r'connect\(.*(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses
    assert "htons(7)" not in calls, "something went to the proxy"
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses), addresses


def test_it_keeps_its_state_in_the_workspace(demo):
    assert [path for path in demo.home.rglob("*") if path.is_file()] == []


def test_bentoml_knows_the_model(demo):
    variables = os.environ | {"BENTOML_HOME": str(demo.root / "registry")}
    command = [sys.executable, "-c", "import bentoml; print(bentoml.models.get('detector:v1').info.labels)"]
    assert "'data': 'd1'" in subprocess.run(command, env=variables, capture_output=True, text=True).stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_pages_open_in_a_browser(demo, tmp_path):
    def shown(page):
        flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command = ["chromium", *flags, "--enable-logging=stderr", "--dump-dom", page.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Content Security Policy" not in done.stderr
        return done.stdout

    report = shown(demo.root / "reports/v1/index.html")
    for part in (
        "v1 is in production",
        "of 100 fakes",
        "The gate: pass",
        "ROC curve",
        "Confusion matrix",
        "Learning curves",
        "40 combinations",
    ):
        assert part in report
    assert shown(demo.root / "reports/training-data/index.html").count("<figure>") == 24


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data", "add", "a", "/no/such/folder"], "does not exist"),
        (["data", "show", "a"], "no dataset 'a'"),
        (["retrain"], "no data to train on"),
        (["retrain", "--set", "sead=1"], "Did you mean 'seed'"),
        (["serve"], "no model yet"),
        (["predict", "a.mp4"], "no model yet"),
        (["promote", "latest", "--force"], "--reason"),
    ],
)
def test_mistakes_get_a_short_error(workspace, arguments, message):
    done = reelgate("-C", workspace.root, *arguments, status=1)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_single_class_and_an_unavailable_trunk_stop_at_once_and_change_nothing(workspace, drawn):
    before = workspace.params.read_text()
    reelgate("-C", workspace.root, "data", "add", "a", drawn / "real")
    assert "no fake videos" in reelgate("-C", workspace.root, "retrain", "--detector=cnn", status=1).stderr
    reelgate("-C", workspace.root, "data", "add", "a", drawn / "fake")
    assert (
        "'nonet' cannot be loaded" in reelgate("-C", workspace.root, "retrain", "--set", "trunk=nonet", status=1).stderr
    )
    assert (
        "Did you mean 'a'" in reelgate("-C", workspace.root, "retrain", "--set=dataset_weights.aa=2", status=1).stderr
    )
    flagship = ["--detector", "icapsnet-tsf", "--preset", "paper"]
    assert reelgate_json("-C", workspace.root, "retrain", "--dry-run", *flagship)["trainings"] == 30
    assert workspace.params.read_text() == before


def test_outside_a_workspace(tmp_path):
    assert "reelgate init" in reelgate("-C", tmp_path, "models", status=1).stderr
