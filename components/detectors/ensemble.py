"""Other detectors as one model. Each of their streams is calibrated, and then weighted, on validation data."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from pydantic import Field

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.strict import Strict, merged
from reelgate.components.detectors.base import Detector, Preset, Stream
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.detectors.imported import as_member

MEMBERS = "self-blend+vit-ln+icapsnet-tsf"
MAX_STREAMS = 8  # each subset of them gets a calibration


class Settings(Strict):
    members: str  # detectors, or versions that were imported, joined by +
    member_preset: Preset
    changes: dict[str, dict[str, Any]] = Field(default_factory=dict)  # the members' own sections of params.yaml


def members(settings: Mapping[str, Any]) -> list[str]:
    """In any of the values, where they are swept."""
    return list(dict.fromkeys(re.findall(r"[\w-]+", str(settings.get("members", MEMBERS)).lower())))


def streams(s: Settings) -> dict[str, Stream]:
    found: dict[str, Stream] = {}
    for name in members(s.model_dump()):
        own = _streams_of(name, s)
        found |= {f"{name} {part}" if len(own) > 1 else name: replace(own[part], weight=None) for part in own}
    if not 1 < len(found) <= MAX_STREAMS:
        raise ReelgateError(
            f"settings.ensemble: members must have 2 to {MAX_STREAMS} streams between them, and have {len(found)}. "
            "Join their names with +, as in members=self-blend+vit-ln."
        )
    return found


def _streams_of(name: str, s: Settings) -> dict[str, Stream]:
    if re.fullmatch(r"v\d+", name):
        return {name: as_member(name)}
    if name not in (others := set(CATALOGUE) - {DETECTOR.name}):
        raise ReelgateError(f"settings.ensemble: '{name}' cannot be a member. {suggest(name, others)}")
    detector = CATALOGUE[name]
    chosen = merged(detector.usual(s.member_preset), s.changes.get(name, {}))
    return detector.streams(detector.settings.parse(chosen, f"settings.{name}"))


PRESETS = {preset: {"members": MEMBERS, "member_preset": preset} for preset in get_args(Preset)}
DETECTOR = Detector("ensemble", Settings, streams, PRESETS, members)
