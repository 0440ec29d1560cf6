"""Every detector, by name."""

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.detectors import icapsnet_tsf
from reelgate.components.detectors.base import Detector

CATALOGUE = {
    detector.name: detector
    for detector in [
        icapsnet_tsf.DETECTOR,
    ]
}


def find_detector(name: str) -> Detector:
    if name not in CATALOGUE:
        raise ReelgateError(f"There is no detector '{name}'. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]
