import os
import re
import shutil
import subprocess
import sys

from tests.helpers import ROOT


def test_the_manuals_steps_add_a_detector_that_meets_the_contract(tmp_path):
    page = (ROOT / "docs/adding-a-detector.md").read_text()
    source, line, command = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    package = shutil.copytree(ROOT / "src/reelgate", tmp_path / "reelgate")
    (package / re.search("Save this as `(.*?)`", page)[1]).write_text(source)
    catalogue = package / "components/detectors/catalogue.py"
    text = catalogue.read_text().replace("    vit_ln,\n", "    vit_ln,\n    stripes,\n")
    catalogue.write_text(text.replace("    ]\n", f"{line}    ]\n"))
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    arguments = [sys.executable, "-m", *command.split(), f"--basetemp={tmp_path / 'scratch'}"]
    done = subprocess.run(arguments, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout  # also 5 if it found no test of that name
