"""Run a page of the manual as a reader would."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.helpers import ROOT
from tests.support.servers import served

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
ADDRESS = "http://127.0.0.1:3000"


def blocks(page):
    return BLOCK.findall((ROOT / "docs" / page).read_text())


def run_page(page, monkeypatch):
    """Write its YAML files and run its commands, in the current folder. Returns what each command printed last."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    printed, url = {}, ADDRESS
    with ExitStack() as stack:
        for language, title, text in blocks(page):
            if language == "yaml":
                Path(title).write_text(text)
            for command in re.findall(r"^\$ (.*)", text, re.MULTILINE):
                if command.endswith(" serve"):
                    url = stack.enter_context(served(*shlex.split(command)[1:]))[0]
                    continue
                done = subprocess.run(shlex.split(command.replace(ADDRESS, url)), capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                printed[command.removeprefix("reelgate ").removeprefix("-C ws ").split()[0]] = done.stdout
    return printed
