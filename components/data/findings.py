"""What an audit is told, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from reelgate.components.common.files import digest
from reelgate.components.common.settings_file import OneOrSeveral
from reelgate.components.common.strict import Strict
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import Video

AUDIT_VERSION = 1  # raise it when the same data and settings would give other measures or findings
FINDINGS, AUDITED = "findings.json", "audited.json"  # beside an audit's page


def set_aside(video: Video, unfit: str | None) -> Video:
    """Expectations choose only what to train on. Dropping hard videos from the test would flatter the model."""
    if unfit and (video.split == "train" or unfit.startswith("unreadable: ")):
        return replace(video, split="", aside=unfit)
    return video


def audit_keys(videos: Sequence[Video]) -> dict[str, str]:
    """For each dataset, a name for all of it that an audit looks at."""
    rows: dict[str, list[tuple[str, ...]]] = {}
    for video in videos:
        rows.setdefault(video.dataset, []).append((video.id, video.label, video.split))
    return {dataset: digest(sorted(own)) for dataset, own in rows.items()}


def page(workspace: WorkspaceDir, dataset: str | None = None) -> Path:
    return workspace.reports / (f"datasets/{dataset}" if dataset else "training-data") / "index.html"


class AuditSettings(Strict):
    """The limits of the data audit. An expectation in expectations.yaml can use each number as a `$PARAMETER`."""

    min_face_size: int = Field(40, ge=0)
    """The smallest face to train on, in pixels along its longer edge."""
    min_sharpness: float = Field(0.4, ge=0)
    """The least ratio of fine to coarse detail in a face. Heavily compressed faces are still above 0.5."""
    min_brightness: float = Field(12, ge=0, le=255)
    """The lowest mean grey level of a face, from 0 to 255."""
    max_brightness: float = Field(245, ge=0, le=255)
    """The highest mean grey level of a face, from 0 to 255."""
    max_set_aside: float = Field(0.3, ge=0, le=1)
    """The share of a dataset that may be unfit to train on. If more is, the run stops."""
    accept: Annotated[tuple[Literal["leak", "shortcut"], ...], OneOrSeveral] = ()
    """The findings that do not stop a run. Reports say so, and with an accepted leak the gate cannot pass."""


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    blocking: bool = False  # it stops a run
    accepted: bool = False  # it would have, but the user chose to go on
    files: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Audit:
    videos: list[Video]  # those that were audited, with the unfit ones set aside
    findings: list[Finding]
    unfit: dict[str, str]  # by id: why a video is unfit to train on, as "kind: reason"

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocking]
