"""What an audit is told, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from reelgate.components.common.files import digest
from reelgate.components.common.strict import Strict
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.manifest import Video

# Reasons to set a video aside that lie in the video itself.
UNFIT = ("unreadable", "no-face", "small-face", "blurred", "exposure", "flow")


FINDINGS, AUDITED = "findings.json", "audited.json"  # beside an audit's page


def set_aside(video: Video, unfit: str | None) -> Video:
    """Quality limits choose what to train on. A model is judged on all that decodes."""
    return (
        replace(video, split="", aside=unfit)
        if unfit and (video.split == "train" or unfit.startswith("unreadable"))
        else video
    )


def audit_keys(videos: Sequence[Video]) -> dict[str, str]:
    """For each dataset, a name for all of it that an audit looks at."""
    rows: dict[str, list[tuple[str, ...]]] = {}
    for video in videos:
        rows.setdefault(video.dataset, []).append((video.id, video.label, video.split))
    return {dataset: digest(sorted(own)) for dataset, own in rows.items()}


def page(workspace: WorkspaceDir, dataset: str | None = None) -> Path:
    return workspace.reports / (f"datasets/{dataset}" if dataset else "training-data") / "index.html"


class AuditSettings(Strict):
    min_face_size: int = Field(40, ge=0)  # pixels
    min_sharpness: float = Field(0.4, ge=0)
    min_brightness: float = Field(12, ge=0, le=255)
    max_brightness: float = Field(245, ge=0, le=255)
    max_set_aside: float = Field(0.3, ge=0, le=1)  # the share of a dataset that may be unfit
    accept: tuple[Literal["leak", "shortcut"], ...] = ()

    @field_validator("accept", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [str(kind).lower() for kind in (value if isinstance(value, list | tuple) else [value]) if kind]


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

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocking]
