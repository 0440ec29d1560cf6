import json
import subprocess
import sys
from dataclasses import replace

import pytest

from reelgate.components.common.cache_versions import CACHES
from reelgate.components.common.files import write_json
from reelgate.components.common.workspace import CARD, WEIGHTS
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.detectors.versions import detector_versions
from reelgate.components.inference import probe
from reelgate.components.layers.trunks import TrunkSpec
from reelgate.components.settings.params import ParamsFile
from reelgate.components.settings.plan import cached_plan, make_plan
from reelgate.components.training.features import feature_folder
from reelgate.components.training.grid import expand
from reelgate.components.training.sweep import make_jobs
from tests.helpers import TINY
from tests.training.cached_results import RECORD, Results, agree

RECORDED = json.loads(RECORD.read_text())
RECORD_IT = "run 'python -m tests.training.cached_results'"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return Results(tmp_path_factory.mktemp("results"))


@pytest.mark.parametrize("name", dict.fromkeys([*CACHES, *RECORDED]))
def test_a_cached_result_changes_only_with_its_version(results, name):
    key, found = results.of(name)
    assert key == RECORDED.get(name, {}).get("key"), f"Its version or its settings are new, so {RECORD_IT}."
    where = "in components/common/cache_versions.py" if name in CACHES else "in its Detector"
    assert agree(name, found, RECORDED[name]["numbers"]), f"Raise the version of '{name}' {where}, and {RECORD_IT}."


@pytest.mark.parametrize(("raised", "renewed"), [("capsule", True), ("cnn", False)])
def test_a_detectors_version_renews_its_own_features_trials_and_scores(small, tmp_path, monkeypatch, raised, renewed):
    write_json(tmp_path / CARD, {"detector": "capsule", "settings": {}, "streams": {}})
    (tmp_path / WEIGHTS).touch()

    def keys():
        training = expand(CATALOGUE["capsule"], "quick", TINY["capsule"])[1][0]
        (job,) = make_jobs(*small, [training], 0).values()
        return job.examples.crops.folder, feature_folder(job), job.folder, probe.scoring_key(tmp_path)

    before = keys()
    monkeypatch.setattr(f"reelgate.components.detectors.{raised}.DETECTOR", replace(CATALOGUE[raised], version="2"))
    assert [old != new for old, new in zip(before, keys(), strict=True)] == [False, renewed, renewed, renewed]
    assert detector_versions(CATALOGUE["ensemble"], {"members": f"durall+{raised}"}) == {raised: "2"}


def test_a_known_plan_needs_no_torch_and_follows_the_settings_and_a_trunks_folder(workspace, tmp_path):
    write_json(config := tmp_path / "trunk/config.json", {"architecture": "resnet18"})
    file = ParamsFile(workspace.params)
    file.assign(["detectors=capsule", f"trunk={config.parent}"])
    file.save()
    first = cached_plan(workspace, file.params())
    program = """if True:
        import json, pathlib, sys
        from reelgate.components.common.workspace import WorkspaceDir
        from reelgate.components.settings import params, plan
        workspace = WorkspaceDir(pathlib.Path(sys.argv[1]))
        known = plan.cached_plan(workspace, params.ParamsFile(workspace.params).params())
        print(json.dumps([known, "torch" in sys.modules]))
    """
    assert json.loads(subprocess.check_output([sys.executable, "-c", program, workspace.root])) == [first, False]
    write_json(config, {"architecture": "resnet34"})
    TrunkSpec.of.cache_clear()
    assert first != cached_plan(workspace, file.params()) == make_plan(file.params())
    file.assign(["seed=5"])
    assert cached_plan(workspace, file.params())["sweep"]["seed"] == 5
