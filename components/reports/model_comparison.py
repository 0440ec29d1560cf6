"""Several stored models on the same videos."""

from collections.abc import Mapping, Sequence
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.origins import origin_notes, origins_of
from reelgate.components.common.strict import dotted
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import of_dataset
from reelgate.components.data.store import Store
from reelgate.components.evaluation.comparison import auc_gain, flagged_more
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.score_table import scorer_of
from reelgate.components.evaluation.scores import Score, testable, unseen
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.signoff import standing
from reelgate.components.registry.registry import Registry

ERROR = 0.05
RATES = {"recall": True, "false_positive_rate": False}


def compare(registry: Registry, versions: Sequence[str], dataset: str | None, clips: ClipCache) -> dict[str, Any]:
    """On one dataset, or else on what the gate judges by. Gains are over the first model."""
    store, state = Store(registry.workspace), registry.read()
    scorers = [scorer_of(registry.checked(version), clips) for version in versions]
    offered = testable(of_dataset(store.current(), dataset) if dataset else store.current())
    videos = unseen(offered, [tie for scorer in scorers for tie in scorer.card["seen"]], store.fingerprints)
    holdouts = sorted({video.dataset for video in videos if video.role == "holdout"})
    if not (videos := Evidence.main_of(videos, holdouts)):
        raise ReelgateError(f"No test video is new to all of {', '.join(versions)}. Add other footage as a holdout.")
    tables = [scorer.scores(videos) for scorer in scorers]
    missing = {version: sum(row.missing for row in table) for version, table in zip(versions, tables, strict=True)}
    notes = [
        f"{version} has no row for {number:,} of {count(len(videos), 'video')}. They are left out for every model."
        for version, number in missing.items()
        if number
    ]
    lacking = {row.id for table in tables for row in table if row.missing}
    if not (videos := [video for video in videos if video.id not in lacking]):
        raise ReelgateError(f"{' '.join(notes)} That leaves none. Import scores for these videos, or choose with --on.")
    tables = [[row for row in table if row.id not in lacking] for table in tables]
    notes += [note for version in versions for note in origin_notes(version, state["models"][version])]
    settings = [dict(dotted(scorer.card["settings"])) for scorer in scorers]
    trained = [own for own in settings if own]  # an imported model has none
    names = sorted({name for own in trained for name in own if any(other.get(name) != own[name] for other in trained)})
    models = [
        {
            "model": version,
            **{name: state["models"][version][name] for name in ("detector", "data")},
            "gate": standing(state, version),
            "threshold": scorer.card["threshold"],
            "source": ", ".join(origin["source"] for origin in origins_of(scorer.card)) or None,
            "missing": missing[version],
            **_figures(table),
            "gains": _gains(table, tables[0]) if table is not tables[0] else {},
            "settings": {name: own.get(name) for name in names},
        }
        for version, scorer, table, own in zip(versions, scorers, tables, settings, strict=True)
    ]
    datasets = sorted({video.dataset for video in videos})
    return {"datasets": datasets, "videos": len(videos), "models": models, "notes": notes}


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
