"""Run the stages of dvc.yaml one at a time, and show their progress."""

import json
import os
import tempfile
import time
from graphlib import TopologicalSorter
from pathlib import Path

from ruamel.yaml import YAML

from reelgate.components.common import progress
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc


class StageRefusedError(ReelgateError):
    """A stage said what is wrong, so a second try would end the same way."""


def read_graph(workspace: WorkspaceDir) -> dict[str, str]:
    """Each stage's description, in an order that respects their dependencies."""
    stages = YAML(typ="safe").load(workspace.graph)["stages"]
    makers = {
        Path(out if isinstance(out, str) else next(iter(out))): name
        for name, stage in stages.items()
        for out in [*stage.get("outs", []), *stage.get("metrics", [])]
    }
    needs = {
        name: [
            maker for out, maker in makers.items() if any(Path(d).is_relative_to(out) for d in stage.get("deps", []))
        ]
        for name, stage in stages.items()
    }
    return {name: stages[name].get("desc", name) for name in TopologicalSorter(needs).static_order()}


def is_up_to_date(workspace: WorkspaceDir) -> bool:
    return "{}" in Dvc(workspace).run("status", "--json", "dvc.yaml").splitlines()


def run_stage(workspace: WorkspaceDir, name: str, description: str, force: bool) -> str:
    errors, started = [], time.monotonic()
    with tempfile.NamedTemporaryFile("rb") as events:

        def relay() -> None:
            for line in events:
                if not line.endswith(b"\n"):  # still being written
                    events.seek(-len(line), os.SEEK_CUR)
                    return
                if (event := json.loads(line)).get("error"):
                    errors.append(event["say"])
                else:
                    progress.emit(event)

        progress.say(description, "bold")
        command = ["repro", "--single-item", name, *(["--force"] if force else [])]
        try:
            output = Dvc(workspace).run(*command, meanwhile=relay, **{progress.RELAY: events.name})
        except ReelgateError:
            if errors:
                raise StageRefusedError(errors[0]) from None
            raise
        finally:
            progress.clear()
    ran = f"Running stage '{name}'" in output
    progress.say(f"  done in {time.monotonic() - started:.0f} s" if ran else "  up to date", "dim")
    return "ran" if ran else "skipped"
