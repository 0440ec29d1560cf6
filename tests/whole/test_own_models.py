"""docs/own-models.md, as it is written there."""

import json
import re
import shutil
from pathlib import Path

from reelgate.components.data.store import Store
from tests.helpers import ROOT
from tests.support.foreign import sharpness, vendor_csv
from tests.support.manual import run_page


def test_from_an_incumbent_and_a_vendor_through_the_gate_to_the_service(demo, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo.root / ".reelgate/demo", "clips")
    # The demo's data, settings and finished stages, and none of its models.
    for name in ("data", "pipeline", "reports/training-data", ".dvc/cache", ".reelgate/cache"):
        shutil.copytree(demo.root / name, workspace.root / name, dirs_exist_ok=True)
    for name in ("params.yaml", "dvc.lock"):
        shutil.copy(demo.root / name, workspace.root)
    sharpness("incumbent.onnx")
    vendor_csv(Path("vendor.csv"), sorted(Store(workspace).current(), key=lambda v: (v.fake, v.path)), noise=18)

    printed = run_page("own-models.md", monkeypatch)
    shown = (ROOT / "docs/own-models.md").read_text()
    for name in ("import", "promote", "rollback"):
        assert printed[name].splitlines()[0] in shown
    assert re.search(r"baseline: no worse overall +pass", printed["retrain"])
    assert "v3 is now in production" in printed["retrain"]
    assert printed["compare"].startswith("On 36 videos of drawn")
    assert re.search(r"source +incumbent.onnx +vendor.csv", printed["compare"])
    incumbent, vendor, ours = map(float, re.search(r"^AUC .*", printed["compare"], re.MULTILINE)[0].split()[1::4])
    assert 0.6 < incumbent < vendor < ours
    assert json.loads(printed["curl"]).items() > {"model": "v3", "verdict": "fake"}.items()
    assert "v1 is in production, and has not been before" in (workspace.reports / "v1/index.html").read_text()
    assert float(printed["export"].split()[-1]) < 1e-4
    assert json.loads(Path("onnx/scoring.json").read_text())["streams"].keys() == {"spatial", "temporal"}
