"""The list of what was purged, and must not come back. Git, DVC and the remote each keep it, and the copies add up."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from reelgate.components.common.files import read_cached, read_versioned, write_json
from reelgate.components.common.workspace import WorkspaceDir

if TYPE_CHECKING:
    from reelgate.components.data.signatures import Signatures

FORMAT = 1
FILE = "takedowns.json"


@dataclass(frozen=True)
class Takedown:
    time: str
    ids: list[str]
    md5s: list[str] = field(default_factory=list)  # the names that DVC stored them under
    signatures: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # of the people and groups that were named


class Takedowns:
    def __init__(self, entries: Iterable[Takedown] = ()) -> None:
        self.entries = sorted({repr(entry): entry for entry in entries}.values(), key=repr)
        self.ids = {content_id for entry in self.entries for content_id in entry.ids}
        self.keys = {key for entry in self.entries for key in entry.keys}
        self.md5s = {md5 for entry in self.entries for md5 in entry.md5s}

    @classmethod
    def read(cls, *files: Path) -> Self:
        records = (read_versioned(file, FORMAT) for file in files if file.exists())
        return cls(Takedown(**entry) for record in records for entry in record["takedowns"])

    @classmethod
    def of(cls, workspace: WorkspaceDir) -> Self:
        listed = cls.read(workspace.records / FILE, workspace.versions / FILE)
        # A workspace of format 2 has only ids, in its memory.json.
        earlier = set((read_cached(workspace.memory) or {}).get("purged", ())) - listed.ids
        return cls([*listed.entries, Takedown("", sorted(earlier))]) if earlier else listed

    def write(self, folder: Path) -> None:
        if self.entries and self.entries != self.read(folder / FILE).entries:
            write_json(folder / FILE, {"format": FORMAT, "takedowns": [asdict(entry) for entry in self.entries]})

    @cached_property
    def footage(self) -> "Signatures":
        from reelgate.components.data.signatures import Signatures  # loads SciPy and FFmpeg

        return Signatures([signature for entry in self.entries for signature in entry.signatures])

    def cover_file(self, content_id: str, path: Path) -> bool:
        """For a file that has no fingerprint yet. It is decoded in a process of its own."""
        if content_id in self.ids or not any(entry.signatures for entry in self.entries):
            return content_id in self.ids
        from reelgate.components.common.worker_processes import isolated
        from reelgate.components.data.signatures import signature_of

        return isinstance(found := isolated(signature_of, path, signature_of.__module__), str) and self.footage.match(
            found
        )


def kept_footage(workspace: WorkspaceDir) -> list[Path]:
    """The uploads that the service holds for review, and those that were exported from it. Each is named by its id."""
    cases = workspace.traffic.glob("review/[!.]*.footage")
    return sorted([*cases, *workspace.traffic.glob("reviewed/*/[!.]*")])
