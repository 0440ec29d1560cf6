"""Compare the service's decisions with the production model's validation data."""

from collections.abc import Sequence
from dataclasses import asdict

from reelgate.components.common.progress import say
from reelgate.components.common.tables import read_rows
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.evaluation.drift import LEAST_DECISIONS, Shift, compare
from reelgate.components.evaluation.observations import VALIDATION, Observation
from reelgate.components.operations.decision_log import recent_decisions
from reelgate.components.registry.registry import Registry
from reelgate.components.registry.remote_copy import place_of
from reelgate.components.settings.sections import Settings


def monitor(workspace: WorkspaceDir, settings: Settings) -> list[Shift]:
    """The history gets an entry when the set of measures that have drifted changes."""
    registry = Registry(workspace)
    if not (version := (state := registry.read())["production"]):
        return []
    if not (baseline := registry.folder(version) / VALIDATION).exists():
        say(f"{version} was stored without its validation scores. Retrain for a model that can be monitored")
        return []
    live = recent_decisions(workspace, place_of(workspace), version, settings.schedule.drift_days)
    if len(live) < LEAST_DECISIONS:
        say(f"{version} has made {len(live)} recent decisions, and it takes {LEAST_DECISIONS} to look for drift")
        return []
    shifts = compare(read_rows(baseline, Observation), live, settings.operating_point.share_of_fakes)
    drifted = [shift for shift in shifts if shift.drifted]
    before = [event["measures"] for event in state["history"] if (event["event"], event["model"]) == ("drift", version)]
    words = f"{_in_words(drifted)}, in {len(live):,} decisions"
    if (measures := [shift.measure for shift in drifted]) != (before[-1] if before else []):
        registry.record("drift", version, words, measures=measures, shifts=[asdict(shift) for shift in shifts])
    say(words)
    return shifts


def _in_words(drifted: Sequence[Shift]) -> str:
    each = (f"{s.measure} {s.live:,.3g} against {s.validation:,.3g} in validation" for s in drifted)
    return "; ".join(each) or "no measure has drifted from validation"
