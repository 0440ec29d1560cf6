"""The opening of a model's report and card. It changes with each release, so writing it loads nothing heavy."""

import os
import re
from pathlib import Path

from reelgate.components.common.files import remove_partials, write_text
from reelgate.components.common.pages import render
from reelgate.components.gate.signoff import sign_off, standing
from reelgate.components.registry.registry import Registry, State

PLACE = re.compile(r"<!-- gate -->(.*<!-- /gate -->)?", re.DOTALL)


def with_gate_header(page: str, registry: Registry, state: State, version: str, folder: Path) -> str:
    """For a page in `folder`. It links to the faces, which stay in the workspace, where a purge finds them."""
    gate = state["models"][version]["gate"]
    mistakes = [
        video | {"face": os.path.relpath(registry.face(version, video["id"]), folder)}
        for video in (gate or {}).get("brief", {}).get("mistakes", [])
    ]
    told = {"standing": standing(state, version), "sentences": sign_off(state, version)}
    opening = render(__file__, "signoff.html", gate=gate, mistakes=mistakes, **told)
    return PLACE.sub(lambda _: f"<!-- gate -->{opening}<!-- /gate -->", page, count=1)


def renew_gate_headers(registry: Registry) -> None:
    """After a release, no report may still advise what no longer holds."""
    with registry.workspace.lock("reports"):
        state = registry.read()
        for version in state["models"]:
            remove_partials(report := registry.report(version))
            if report.exists():
                page = report.read_text("utf-8")
                if (renewed := with_gate_header(page, registry, state, version, report.parent)) != page:
                    write_text(report, renewed)
