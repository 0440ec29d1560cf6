"""What a detector adds to the keys of its cached features, trainings and scores."""

from collections.abc import Mapping
from typing import Any

from reelgate.components.common import plugins
from reelgate.components.detectors.base import Detector
from reelgate.components.detectors.catalogue import CATALOGUE


def detector_versions(detector: Detector, settings: Mapping[str, Any]) -> dict[str, str]:
    """Its own and its members'. A first version is left out, so that detectors with a stream in common share it."""
    involved = [detector, *(CATALOGUE[name] for name in detector.members(settings) if name in CATALOGUE)]
    return {one.name: one.version for one in involved if one.version != Detector.version}


def model_versions(card: Mapping[str, Any]) -> dict[str, str]:
    """Of the code that runs a stored model. An imported model has no detector, and no other plug-in is loaded."""
    name, needed = card["detector"], plugins.installed_versions(card)
    known = name in CATALOGUE if needed else any(own.entry.name == name for own in plugins.own(plugins.DETECTORS))
    return needed | (detector_versions(CATALOGUE[name], card["settings"]) if known else {})
