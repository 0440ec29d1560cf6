import os
from pathlib import Path

from reelgate.components.common.files import atomic


def test_contents_reach_the_disk_before_their_name_and_then_every_new_folder_does(tmp_path, monkeypatch):
    target, synced, fsync = tmp_path / "new/decision", [], os.fsync

    def watched(descriptor):
        fsync(descriptor)
        synced.append((Path(f"/proc/self/fd/{descriptor}").readlink().name[:8], target.exists()))

    monkeypatch.setattr(os, "fsync", watched)
    with atomic(target) as folder:
        folder.mkdir()
        (folder / "scores").write_text("1")
    assert synced == [(".partial", False), ("scores", False), ("new", True), (tmp_path.name[:8], True)]
