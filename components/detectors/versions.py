"""What a detector adds to the keys of its cached features, trainings and scores."""

from collections.abc import Mapping
from typing import Any

from reelgate.components.detectors.base import Detector
from reelgate.components.detectors.catalogue import CATALOGUE


def detector_versions(detector: Detector, settings: Mapping[str, Any]) -> dict[str, str]:
    """Its own and its members'. A first version is left out, so that detectors with a stream in common share it."""
    involved = [detector, *(CATALOGUE[name] for name in detector.members(settings) if name in CATALOGUE)]
    return {one.name: one.version for one in involved if one.version != Detector.version}
