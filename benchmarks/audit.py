"""Splitting and auditing a manifest of DFDC's size, once the fingerprints and face measurements are known."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Figures, Setting, alone, timed
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.audit_run import audit_and_report
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.findings import AuditSettings
from reelgate.components.data.manifest import Video, write_manifest
from tests.support.unversioned import Unversioned

ORIGINALS, FAKES_EACH, FRAMES = 20_000, 5, 6


def audit(setting: Setting) -> Figures:
    """No groups are declared, so each fake has to be tied to its original by its fingerprint."""
    store, random = Unversioned(WorkspaceDir(setting.scratch / "audit")), np.random.default_rng(0)
    videos, prints = [], {}
    for original in range(ORIGINALS):
        scene = random.normal(128, 30, (3, 8, 8)).repeat(3, axis=1).repeat(3, axis=2)
        for copy in range(1 + FAKES_EACH):
            content_id = random.bytes(16).hex()
            prints[content_id] = random.normal(scene, 4).clip(0, 255).astype(np.uint8)
            videos.append(
                Video(
                    "big",
                    f"/data/dfdc/part_{original % 50}/{content_id[:10]}.mp4",
                    content_id,
                    "fake" if copy else "real",
                    codec="h264",
                    width=1920,
                    height=1080,
                    frame_rate=30,
                    seconds=10,
                    bit_rate=random.uniform(1e6, 9e6),
                )
            )
    store.fingerprints.put(prints)
    write_manifest(store.workspace.manifest, videos)
    seconds, peak, figures = alone(_split_and_audit, store.workspace.root)
    return {"seconds": seconds, "peak_mib": peak, **figures}


def _split_and_audit(root: Path) -> Figures:
    store = Unversioned(WorkspaceDir(root))
    splitting = timed(lambda: store.split_and_save(store.current(), ""))[0]
    videos = store.current()
    ids = pd.Series([video.id for video in videos])
    frames = pd.DataFrame({"id": ids.repeat(FRAMES), "face_size": 99.0, "sharpness": 0.6, "brightness": 99.0})
    contents = pd.DataFrame({"id": ids, "problem": "", "decodable": 1, "face_found": 1.0, "broken_flow": 0})
    result = audit_and_report(
        ClipCache(store.workspace), videos, (frames.reset_index(drop=True), contents), AuditSettings()
    )
    groups = len({video.group for video in videos})
    return {"splitting_seconds": splitting, "videos": len(videos), "groups": groups, "findings": len(result.findings)}
