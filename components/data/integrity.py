"""Check the stored videos against their ids, and put back those that are missing or damaged."""

import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from reelgate.components.common.files import atomic, file_hash, read_cached, write_json
from reelgate.components.common.parallel import in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc


class StoredVideos:
    """A file is hashed again only when its size or its time has changed."""

    def __init__(self, workspace: WorkspaceDir) -> None:
        self.workspace, self._file = workspace, workspace.cache / "verified.json"

    def faulty(self, ids: Collection[str]) -> list[str]:
        known, stamps = read_cached(self._file) or {}, self._stamps(ids)
        unsure = [content_id for content_id, stamp in stamps.items() if known.get(content_id) != stamp]
        hashes = track(in_threads(file_hash, map(self.workspace.video, unsure)), "Checking videos", len(unsure))
        damaged = {content_id for content_id, found in zip(unsure, hashes, strict=True) if found != content_id}
        if whole := set(unsure) - damaged:
            write_json(self._file, known | {content_id: stamps[content_id] for content_id in whole})
        return sorted(damaged | (set(ids) - stamps.keys()))

    def restore(self, originals: Mapping[str, str], search: bool = False) -> list[str]:
        """From DVC's cache, or else from where each id was added from. Returns those that neither has.

        A stored video and its entry in the cache are usually one file, so the cache undoes a deletion but not damage.
        """
        dvc, lost = Dvc(self.workspace), set()
        cached = dvc.cached(self.workspace.videos)
        for content_id, original in track(originals.items(), "Restoring videos", len(originals)):
            copy = cached.get(self.workspace.video(content_id))
            if copy and copy.exists() and file_hash(copy, "md5") != copy.parent.name + copy.name:
                copy.unlink()  # DVC would take it for whole, and push it or put it back
            if not any(self._copy_if_wanted(source, {content_id}) for source in (copy, Path(original)) if source):
                lost.add(content_id)
        # A pointer that was written while files were missing no longer names them.
        for file in dvc.cache_folder().glob("*/*") if search else ():
            if lost:
                lost.discard(self._copy_if_wanted(file, lost))
        dvc.link_into_cache(map(self.workspace.video, originals.keys() - lost))
        return sorted(lost)

    def _copy_if_wanted(self, source: Path, wanted: Collection[str]) -> str:
        if not source.is_file() or (content_id := file_hash(source)) not in wanted:
            return ""
        with atomic(self.workspace.video(content_id)) as scratch:
            shutil.copyfile(source, scratch)
        return content_id

    def _stamps(self, ids: Iterable[str]) -> dict[str, str]:
        files = ((content_id, self.workspace.video(content_id)) for content_id in ids)
        return {i: f"{(status := file.stat()).st_size}:{status.st_mtime_ns}" for i, file in files if file.exists()}


def restore_lists(workspace: WorkspaceDir) -> None:
    """The manifest and the files of the versions, where they are missing and DVC's cache has them."""
    for tracked in (workspace.manifest, workspace.versions):
        for file, copy in Dvc(workspace).cached(tracked).items():
            if not file.exists() and copy.exists() and file_hash(copy, "md5") == copy.parent.name + copy.name:
                with atomic(file) as scratch:
                    shutil.copyfile(copy, scratch)
