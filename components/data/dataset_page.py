"""The dataset page: counts, findings, what the models see, and what was set aside."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from reelgate.components.common.errors import UnreadableError, short_paths
from reelgate.components.common.pages import write_page
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.findings import Audit
from reelgate.components.data.manifest import LABELS, SPLITS, Video
from reelgate.components.data.measures import FACES, FLOW

SHEETS = 12  # for each class of each dataset
REJECTED_SHEETS = 100


def write_dataset_page(folder: Path, title: str, audit: Audit, cache: ClipCache) -> None:
    videos = audit.videos
    datasets = sorted({video.dataset for video in videos})
    aside = [video for video in videos if video.aside]
    shown = {(name, label): _spread(videos, name, label) for name in datasets for label in LABELS}
    pictured = [*(video for chosen in shown.values() for video in chosen), *aside[:REJECTED_SHEETS]]
    write_page(
        folder / "index.html",
        __file__,
        "dataset.html",
        title=title,
        findings=audit.findings,
        datasets=datasets,
        splits=SPLITS,
        counts=Counter((v.dataset, v.split, v.label) for v in videos),
        groups=Counter((name, split) for name, split, _ in {(v.dataset, v.split, v.group) for v in videos}),
        methods=sorted(Counter((v.dataset, v.method) for v in videos if v.method).items()),
        shown=shown,
        aside=aside,
        names=short_paths(video.path for video in videos),
        sheets={video.id for video in pictured if _write_sheet(folder / "sheets", video, cache)},
    )


def _spread(videos: Sequence[Video], dataset: str, label: str) -> list[Video]:
    """Ids are hashes, so the first by id are a fair sample."""
    chosen = (video for video in videos if (video.dataset, video.label) == (dataset, label) and video.split)
    return sorted(chosen, key=lambda video: video.id)[:SHEETS]


def _write_sheet(folder: Path, video: Video, cache: ClipCache) -> bool:
    """A file of its own for each video, so that a purge can remove it."""
    with suppress(UnreadableError, FileNotFoundError):
        clips = {} if video.problem else cache.footage(video.id, [FACES, FLOW]).clips
        if pictures := [picture for clip in clips.values() for picture in clip.pixels[clip.faces == 0]]:
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.hstack(pictures)).save(folder / f"{video.id}.jpg", quality=88)
            return True
    return False
