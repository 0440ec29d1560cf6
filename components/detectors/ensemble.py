"""Other detectors as one model. Each of their streams is calibrated, and then weighted, on validation data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.strict import Strict, merged
from reelgate.components.detectors.base import Detector, Preset, Stream

MAX_STREAMS = 8  # each subset of them gets a calibration


class Settings(Strict):
    members: str  # names joined by +
    member_preset: Preset
    changes: dict[str, dict[str, Any] | None] | None = None  # to each member's usual settings


def streams(catalogue: Mapping[str, Detector], s: Settings) -> dict[str, Stream]:
    names, changes = [name.strip().lower() for name in s.members.replace(",", "+").split("+")], s.changes or {}
    if unknown := next((name for name in [*names, *changes] if name not in catalogue), None):
        raise ReelgateError(f"settings.ensemble: '{unknown}' cannot be a member. {suggest(unknown, catalogue)}")
    found = {}
    for member in (catalogue[name] for name in names if name):
        chosen = merged(member.usual(s.member_preset), changes.get(member.name) or {})
        own = member.streams(member.settings.parse(chosen, f"settings.ensemble.changes.{member.name}"))
        for name, stream in own.items():
            found[f"{member.name} {name}" if len(own) > 1 else member.name] = replace(stream, weight=None)
    if not 1 < len(found) <= MAX_STREAMS:
        raise ReelgateError(
            f"settings.ensemble: members must have 2 to {MAX_STREAMS} streams between them, and have {len(found)}. "
            "Write them as in members=self-blend+vit-ln."
        )
    return found


def of(catalogue: Mapping[str, Detector]) -> Detector:
    members = "self-blend+vit-ln+icapsnet-tsf"
    return Detector(
        "ensemble",
        Settings,
        partial(streams, dict(catalogue)),
        {
            "quick": {"members": members, "member_preset": "quick"},
            "paper": {"members": members, "member_preset": "paper"},
        },
    )
