"""What a decision means in practice. It is stored with the decision, and `signoff` puts it into words."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from PIL import Image

from reelgate.components.common.errors import UnreadableError, count, short_paths
from reelgate.components.common.files import atomic
from reelgate.components.common.origins import is_imported
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.measures import FACES
from reelgate.components.evaluation.comparison import flagged
from reelgate.components.evaluation.scores import Score
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.rule import ERROR
from reelgate.components.registry.lineage import videos_of
from reelgate.components.registry.registry import Registry

MISTAKES = 4  # of each class


def brief(registry: Registry, version: str, evidence: Evidence) -> dict[str, Any]:
    table, main = evidence.candidate, {(row.dataset, row.id) for row in evidence.main}
    apart = sorted({row.dataset for row in table if row.counts and (row.dataset, row.id) not in main})
    fakes = [(row.method.lower() or f"the dataset '{row.dataset}'", row.verdict == "fake") for row in table if row.fake]
    totals, caught = Counter(method for method, _ in fakes), Counter(method for method, hit in fakes if hit)
    missed = sorted((m for m in totals if caught[m] < totals[m] / 2), key=lambda m: (caught[m] / totals[m], m))
    names = short_paths(row.path for row in table)
    return {
        "candidate": _rates(evidence.main),
        "production": _rates([row for row in evidence.production if (row.dataset, row.id) in main]),
        "baseline": evidence.baseline_version and _baseline(evidence.baseline_version, evidence.baseline, main),
        "apart": {name: _rates([row for row in table if row.dataset == name]) for name in apart},
        "data": _data_change(registry, version, evidence.against),
        "missed": {method: [caught[method], totals[method]] for method in missed},
        "mistakes": [
            {name: getattr(row, name) for name in ("id", "dataset", "label", "method", "score")}
            | {"name": names[row.path]}
            for row in _most_wrong(table)
        ],
    }


def write_faces(registry: Registry, version: str, ids: Sequence[str], clips: ClipCache) -> None:
    """A file of its own for each video, so that a purge can remove it."""
    clips.fill(ids, [FACES])
    for content_id in ids:
        with suppress(UnreadableError):
            clip = clips.clip(content_id, FACES)
            if len(faces := clip.pixels[clip.faces == 0]):
                with atomic(registry.face(version, content_id)) as scratch:
                    Image.fromarray(faces[len(faces) // 2]).save(scratch, quality=92)


def _rates(table: Sequence[Score]) -> dict[str, float | None]:
    rates: dict[str, float | None] = {"videos": len(table)}
    for name, fake in (("recall", True), ("false_positive_rate", False)):
        rates[name] = found.value if (found := flagged(table, fake, ERROR)) else None
    return rates


def _baseline(version: str, table: Sequence[Score], main: set[tuple[str, str]]) -> dict[str, Any]:
    return {"model": version, **_rates([row for row in table if (row.dataset, row.id) in main and not row.missing])}


def _most_wrong(table: Sequence[Score]) -> list[Score]:
    wrong = sorted(
        {row.id: row for row in table if row.verdict != row.label and not row.abstained}.values(),
        key=lambda row: row.score,
    )
    return [row for row in wrong[::-1] if not row.fake][:MISTAKES] + [row for row in wrong if row.fake][:MISTAKES]


def _data_change(registry: Registry, version: str, against: str | None) -> str:
    def used(model: str) -> dict[tuple[str, str], str]:
        return {(v.dataset, v.id): v.label for v in videos_of(registry, model) if v.split != "test"}

    def listed(videos: Any) -> str:
        sizes = Counter(dataset for dataset, _ in videos)
        return " and ".join(f"{count(size, 'video')} of '{name}'" for name, size in sorted(sizes.items()))

    ours, models = used(version), registry.read()["models"]
    if is_imported(models[version]):
        return f"It was validated on {listed(ours)}." if ours else "It was not validated here."
    if not against or is_imported(models[against]):
        return f"It was made from {listed(ours)}."
    theirs = used(against)
    changes = {
        "adds": ours.keys() - theirs.keys(),
        "drops": theirs.keys() - ours.keys(),
        "relabels": [video for video in ours if theirs.get(video, ours[video]) != ours[video]],
    }
    told = "; it ".join(f"{verb} {listed(videos)}" for verb, videos in changes.items() if videos)
    return f"Against the data of {against}, it {told}." if told else f"It was made from the same data as {against}."
