"""Several stored models on the same videos."""

from collections.abc import Mapping, Sequence
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.strict import dotted
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import of_dataset
from reelgate.components.data.store import Store
from reelgate.components.evaluation.comparison import auc_gain, flagged_more
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.scores import Score, testable, unseen
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.signoff import standing
from reelgate.components.registry.registry import Registry

ERROR = 0.05
RATES = {"recall": True, "false_positive_rate": False}


def compare(registry: Registry, versions: Sequence[str], dataset: str | None, clips: ClipCache) -> dict[str, Any]:
    """On one dataset, or else on what the gate judges by. Gains are over the first model."""
    store, state = Store(registry.workspace), registry.read()
    caches = [ScoreCache(registry.checked(version), clips) for version in versions]
    offered = testable(of_dataset(store.current(), dataset) if dataset else store.current())
    videos = unseen(offered, [tie for cache in caches for tie in cache.card["seen"]], store.fingerprints)
    holdouts = sorted({video.dataset for video in videos if video.role == "holdout"})
    if not (videos := Evidence.main_of(videos, holdouts)):
        raise ReelgateError(f"No test video is new to all of {', '.join(versions)}. Add other footage as a holdout.")
    tables, settings = (
        [cache.scores(videos) for cache in caches],
        [dict(dotted(cache.card["settings"])) for cache in caches],
    )
    names = sorted(
        {name for own in settings for name in own if any(other.get(name) != own[name] for other in settings)}
    )
    models = [
        {
            "model": version,
            **{name: state["models"][version][name] for name in ("detector", "data")},
            "gate": standing(state, version),
            "threshold": cache.card["threshold"],
            **_figures(table),
            "gains": _gains(table, tables[0]) if table is not tables[0] else {},
            "settings": {name: own.get(name) for name in names},
        }
        for version, cache, table, own in zip(versions, caches, tables, settings, strict=True)
    ]
    return {"datasets": sorted({video.dataset for video in videos}), "videos": len(videos), "models": models}


def _figures(table: Sequence[Score]) -> dict[str, Any]:
    counted = Columns.counted(table)
    rates = {name: value for rate in RATES for name, value in counted.rate(rate).items()}
    return {**counted.scored.auc(), **rates, "abstained": sum(row.abstained for row in table)}


def _gains(ours: Sequence[Score], theirs: Sequence[Score]) -> Mapping[str, Any]:
    gain = auc_gain(Columns.of(ours), Columns.of(theirs))
    gains = {"auc": {"value": gain.value, "interval": gain.interval(ERROR)}} if gain else {}
    for name, fake in RATES.items():
        if found := flagged_more(ours, theirs, fake, ERROR):
            gains[name] = {"value": found.value, "interval": found.interval}
    return gains
