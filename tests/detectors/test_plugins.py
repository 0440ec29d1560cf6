"""Plug-ins, with the example package: once installed, and once as files in a workspace."""

import json
import os
import pickle
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.plugin_packing import pack_plugins
from reelgate.components.common.workspace import OPEN
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.detectors.catalogue import CATALOGUE, find_detector
from reelgate.components.gate.decision import decide
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Scoring
from tests.helpers import ROOT, scored, tiny, touch

EXAMPLE = ROOT / "examples/reelgate-stripes"
CODE = EXAMPLE / "src/reelgate_stripes"


def install(folder, version="1.0.0"):
    """What pip leaves, from the example's own pyproject.toml."""
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    shutil.copytree(CODE, folder / CODE.name)
    (info := folder / f"reelgate_stripes-{version}.dist-info").mkdir()
    needs = "Requires-Dist: reelgate\nRequires-Dist: rich>=1\nRequires-Dist: absent; extra == 'dev'\n"
    (info / "METADATA").write_text(f"Name: reelgate-stripes\nVersion: {version}\n{needs}")
    lines = (line for group, own in groups.items() for line in [f"[{group}]", *map(" = ".join, own.items())])
    (info / "entry_points.txt").write_text("\n".join(lines))
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A workspace's plugins/."""
    monkeypatch.setenv(OPEN, str(tmp_path))
    monkeypatch.setattr(plugins, "_received", {})
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


@pytest.fixture(params=["package", "files"])
def source(request, folder, tmp_path, monkeypatch):
    """The name of the plug-in that has the detector."""
    if request.param == "package":
        monkeypatch.syspath_prepend(install(tmp_path / "site"))
        return "reelgate-stripes"
    for file, name in {"detector": "stripes", "layout": "sidecars", "rule": "every-method"}.items():
        shutil.copyfile(CODE / f"{file}.py", folder / f"{name}.py")
    return "plugins/stripes.py"


def saved(folder):
    stream = tiny("stripes")[1][0].stream()
    bundle = Bundle("stripes", {"faces": stream}, {"faces": stream.blueprint.build(False)}, Scoring({"faces": 1}))
    bundle.save(folder)
    return bundle


def python(code, *path):
    variables = {name: value for name, value in os.environ.items() if name != OPEN}
    variables["PYTHONPATH"] = os.pathsep.join([*map(str, path), *filter(None, [os.environ.get("PYTHONPATH")])])
    return subprocess.run(
        [sys.executable, "-P", "-c", code], env=variables, capture_output=True, text=True, check=True
    ).stdout


class TestTheExample(runpy.run_path(EXAMPLE / "tests/test_stripes.py")["TestStripes"]):
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def installed(cls, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(install(tmp_path_factory.mktemp("site")))
            yield


def test_the_manual_shows_the_example():
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("adding-a-detector", "plugins"))
    files = [*(CODE / f"{name}.py" for name in ("detector", "layout", "rule")), EXAMPLE / "tests/test_stripes.py"]
    assert {file.read_text() for file in files} == set(re.findall(r"```python\n(.*?)```", pages, re.DOTALL))


def test_listing_the_catalogue_imports_no_detector(tmp_path):
    code = "from reelgate.components.detectors.catalogue import *; import sys; print(*CATALOGUE, *sys.modules)"
    words = set(python(code, install(tmp_path)).split())
    assert {"lora-tsf", "ensemble", "stripes"} <= words
    assert not {"torch", "reelgate_stripes"} & words


def test_a_model_names_the_plugin_that_it_lacks(source, folder, tmp_path, monkeypatch):
    saved(tmp_path)
    assert type(Bundle.load(tmp_path).streams["faces"].blueprint).__name__ == "Stripes"
    shutil.rmtree(folder)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry != str(tmp_path / "site")])
    with pytest.raises(ReelgateError, match=f"needs the plug-in {source}, which is missing"):
        Bundle.load(tmp_path)


def test_a_new_version_is_trained_and_scored_anew_and_our_detectors_are_not(source, folder, tmp_path, monkeypatch):
    def keys():
        card = json.loads((tmp_path / "model.json").read_text())
        return tiny("stripes")[1][0].key, find_detector("stripes").version, plugins.installed_versions(card)

    saved(tmp_path)
    before, ours = keys(), tiny("durall")[1][0].key
    if source == "reelgate-stripes":
        monkeypatch.syspath_prepend(install(tmp_path / "newer", "1.1.0"))
    else:
        (folder / "stripes.py").write_text((folder / "stripes.py").read_text().replace("ReLU", "GELU"))
    assert all(then != now for then, now in zip(before, keys(), strict=True))
    assert tiny("durall")[1][0].key == ours


def test_a_file_travels_with_the_work_and_a_package_has_to_be_on_the_node(folder, tmp_path, monkeypatch):
    shutil.copyfile(CODE / "detector.py", folder / "stripes.py")
    (tmp_path / "file").write_bytes(pickle.dumps(saved(tmp_path)))
    (folder / "stripes.py").unlink()
    monkeypatch.syspath_prepend(install(tmp_path / "site"))
    (tmp_path / "package").write_bytes(pickle.dumps(saved(tmp_path)))
    node = f"""
import pickle, sys
def arrive(name):
    try:
        print(type(pickle.load(open({str(tmp_path)!r} + name, "rb")).streams["faces"].blueprint).__name__)
    except Exception as error:
        print(error)
arrive("/file"), arrive("/package")
for place in ({str(install(tmp_path / "older", "0.9"))!r}, {str(tmp_path / "site")!r}):
    sys.path.insert(0, place), arrive("/package")
"""
    file, absent, older, same = python(node).splitlines()
    assert (file, same) == ("Stripes", "Stripes")
    assert "Install reelgate-stripes==1.0.0" in absent
    assert "has version 0.9 of the plug-in reelgate-stripes" in older


def test_a_bento_gets_the_plugin_and_its_requirements(source, tmp_path):
    saved(tmp_path)
    context = tmp_path / "bento"
    shutil.copytree(ROOT / "components", context / "reelgate/components", ignore=shutil.ignore_patterns("__pycache__"))
    (context / "reelgate/__init__.py").touch()
    required = pack_plugins(json.loads((tmp_path / "model.json").read_text()), context)
    assert [line.partition("==")[0] for line in required] == ["rich"] * (source == "reelgate-stripes")
    card = f"json.load(open({str(tmp_path / 'model.json')!r}))"
    code = f"import json; from reelgate.components.common.plugins import *; print(*installed_versions({card}))"
    assert python(code, context).split() == [source]


def test_a_layout_is_tried_before_ours_and_leaves_other_folders_to_them(source, tmp_path):
    touch(tmp_path / "data", "real/a.mp4", "real/b.mp4", "fake/c.mp4")
    assert recognise(Request("d", tmp_path / "data", tmp_path)).layout == "folders"
    for name in "ab":
        (tmp_path / f"data/real/{name}.label.json").write_text('{"label": "fake", "person": "ana"}')
    listing = recognise(Request("d", tmp_path / "data", tmp_path))
    assert (listing.layout, {(e.label, e.keys) for e in listing.entries}) == ("sidecars", {("fake", ("person:ana",))})
    assert "1 file left out for want of a label: fake/c.mp4" in listing.notes
    (tmp_path / "data/real/a.label.json").write_text('{"label": "FAKE"}')
    with pytest.raises(ReelgateError, match=r"plug-in 'sidecars' .* \(KeyError: 'person', in .*, line \d+\)"):
        recognise(Request("d", tmp_path / "data", tmp_path))


def test_a_rule_can_fail_a_model_that_ours_pass(source):
    table = scored([0.9] * 70, [0.1] * 70) + scored([0.4, 0.4, 0.9], [0.1] * 3, method="lips")
    evidence = Evidence(table, recompressed=table, seconds=[1.0])
    failed = decide(evidence, GateSettings())
    assert (failed.outcome, failed.reason) == ("fail", "it catches 1 of 3 fakes of lips")
    assert decide(evidence, GateSettings(rules={"every-method": {"min_recall": 0.3}})).outcome == "pass"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("", "gate.rules names 'mine', which no plug-in here has"),
        ("import absent", "plugins/mine.py cannot be loaded .ModuleNotFoundError"),
        ("RULE = lambda evidence, policy: 1 / 0", "ZeroDivisionError: division by zero, in plugins/mine.py, line 2"),
        ("RULE = lambda *_: [Rule('mine', 'failed', '')]", "its outcome 'failed' is none of"),
        ("RULE = lambda *_: [Rule('mine', 'pass', '', float('nan'))]", "fails as a gate rule"),
    ],
)
def test_a_rule_that_is_missing_or_broken_gives_no_decision(folder, code, cause):
    (folder / "mine.py").write_text(f"from reelgate.components.gate.rule import Rule\n{code}")
    with pytest.raises(ReelgateError, match=cause):
        decide(Evidence(), GateSettings(rules=["mine"]))


def test_a_plugin_cannot_take_the_name_of_one_of_ours(folder):
    (folder / "mine.py").write_text((CODE / "detector.py").read_text().replace('Detector("stripes"', 'Detector("cnn"'))
    with pytest.raises(ReelgateError, match="Both reelgate and plugins/mine.py have a detector called 'cnn'"):
        CATALOGUE["cnn"]
