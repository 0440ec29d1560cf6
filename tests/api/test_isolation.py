"""The API leaves its caller's process as it found it."""

import pickle
import subprocess
import sys

import psutil
import pytest

import reelgate
from reelgate.api.results import Result, Run, Segment
from reelgate.components.common.lock import holder, locked
from tests.support.servers import wait_for

# With no `if __name__ == "__main__"`, as people write scripts.
SCRIPT = """
import os, signal, subprocess, sys, warnings
import reelgate

def state():
    return dict(os.environ), os.getcwd(), signal.getsignal(signal.SIGTERM), list(warnings.filters), list(sys.path)

workspace, before = reelgate.Workspace("ws"), state()
added = workspace.add("drawn", sys.argv[1], include="*/00[01].mp4")
assert (added.version, added.new, added.splits.train.real) == ("d1", 4, added["splits"]["train"]["real"])
assert state() == before
assert not {"torch", "cv2", "prefect", "dvc", "ray", "numpy"} & set(sys.modules)
assert sorted(workspace.show("drawn").rows["label"]) == ["fake", "fake", "real", "real"]
print(subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid)
"""


def test_a_script_keeps_its_folder_its_variables_and_its_other_processes(tmp_path, drawn):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py", drawn], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    bystander = psutil.Process(int(done.stdout))
    wait_for(lambda: not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(tmp_path) and p != bystander])
    assert bystander.status() == "sleeping"
    bystander.kill()


def test_the_work_ends_when_its_caller_is_killed(workspace):
    code = f"import reelgate; reelgate.Workspace({str(workspace.root)!r}).remove('a', wait=True)"
    with locked(workspace, "a test"), subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as caller:
        assert b"is in use: a test" in caller.stderr.readline()
        (child,) = psutil.Process(caller.pid).children()
        caller.kill()
        wait_for(lambda: not child.is_running() or child.status() == "zombie", 30)
    assert holder(workspace) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ws: ws.add("a", ".", role="test"), "role cannot be 'test'. Choose from: 'train', 'holdout', None"),
        (lambda ws: ws.add("a", ".", test_share=20), "Give a number from 0.01 to 0.45"),
        (lambda ws: ws.predict("a.mp4"), "no model yet"),
        (lambda ws: list(ws.predict_many("a.mp4")), "no model yet"),
        (lambda ws: reelgate.load(ws.path), "is not a model bundle"),
        (lambda ws: reelgate.Workspace(ws.path / "none").status(), "is not a workspace"),
    ],
)
def test_mistakes_raise_reelgates_error(workspace, call, message):
    with pytest.raises(reelgate.ReelgateError, match=message):
        call(reelgate.Workspace(workspace.root))


def test_a_result_is_its_json_with_attributes_and_tables():
    fields = {"test": {"auc": 0.9}, "rules": [{"name": "sound", "outcome": "pass"}], "stages": {"plan": "ran"}}
    run = pickle.loads(pickle.dumps(Run(fields)))
    assert (run, run.test.auc, type(run.test).__name__, run.stages["plan"]) == (fields, 0.9, "Figures", "ran")
    assert run.rules.to_dict("records") == fields["rules"]
    assert type(reelgate.api.results.Prediction(segments=[{"start": 1}]).segments[0]) is Segment
    with pytest.raises(AttributeError, match="The fields are: a"):
        _ = Result(a=1).b
