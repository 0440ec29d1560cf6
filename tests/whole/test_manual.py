"""Every example of the tutorial and of the page on Python, as it is written there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT
from tests.support.manual import blocks, run_page


def test_the_tutorial_and_then_the_python_api(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The tutorial makes the demo's model, so the demo's clips and trainings spare it two minutes.
    shutil.copytree(demo.root / ".reelgate/demo", "clips")
    shutil.copytree(demo.root / ".reelgate/cache", "ws/.reelgate/cache")

    printed = run_page("tutorial.md", monkeypatch)
    shown = (ROOT / "docs/tutorial.md").read_text()
    for name in ("--version", "demo", "data"):
        assert printed[name].splitlines()[0] in shown
    assert "v1 is now in production" in printed["retrain"]
    assert re.findall(r"(\w+)/060.mp4: (\w+)", printed["predict"]) == [("fake", "fake"), ("real", "real")]
    assert json.loads(printed["curl"])["verdict"] == "fake"

    checks = """
assert (run.model, run.gate, set(run.stages.values())) == ("v1", "pass", {"skipped"})
assert (plan.combinations, list(scores["verdict"])) == (8, list(scores["label"]))
assert abs(prediction.score - scores.set_index("label")["score"]["fake"]) < 1e-4
assert model.predict("clips/new/fake/060.mp4").score == prediction.score
assert "torch" not in __import__("sys").modules
"""
    Path("script.py").write_text("\n".join([*(text for _, _, text in blocks("python-api.md")), checks]))
    variables = os.environ | {"PREFECT_HOME": str(tmp_path / "ws/.reelgate/prefect")}
    variables["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "180"  # 20 are too few on a busy machine
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, env=variables)
    assert done.returncode == 0, done.stderr
    assert "clips/missing.mp4: " in done.stdout
    assert "exists in this folder alone" in done.stdout
