"""Audits of made-up manifests and measures, with no video behind them."""

import pandas as pd

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.audit import audit as run_audit
from reelgate.components.data.findings import AuditSettings
from reelgate.components.data.manifest import LABELS
from reelgate.components.data.suite import read_suite
from tests.helpers import video


def paired(number, fake=None, **fields):
    return [
        video(f"{label}{n}", label, f"g{n}", **(fields | (fake or {}) if label == "fake" else fields))
        for n in range(number)
        for label in LABELS
    ]


def measures(videos, **changes):
    """Good ones, but for each change in a video of its own: the first, the third, and so on."""
    frames = pd.DataFrame({"id": [v.id for v in videos], "face_size": 100.0, "sharpness": 0.6, "brightness": 120.0})
    contents = pd.DataFrame({"id": frames["id"], "problem": "", "face_found": 1.0, "broken_flow": 0})
    for row, (column, value) in enumerate(changes.items()):
        (frames if column in frames else contents).loc[2 * row, column] = value
    return frames, contents


def audit(videos, measured, folder, **settings):
    """With the folder's expectations.yaml, if it has one."""
    return run_audit(videos, measured, AuditSettings(**settings), read_suite(WorkspaceDir(folder)), folder / "docs")


def kinds(result):
    return {finding.kind: finding.blocking for finding in result.findings}
