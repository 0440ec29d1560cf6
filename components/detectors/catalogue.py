"""Every detector, by name. Ours are listed in entry_points.txt, and each is imported when it is first asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from reelgate.components.common import plugins
from reelgate.components.common.errors import ReelgateError, suggest

if TYPE_CHECKING:
    from reelgate.components.detectors.base import Detector


class Catalogue(Mapping[str, "Detector"]):
    def __iter__(self) -> Iterator[str]:
        return iter(plugins.by_name(plugins.DETECTORS))

    def __len__(self) -> int:
        return len(plugins.by_name(plugins.DETECTORS))

    def __contains__(self, name: object) -> bool:
        return name in plugins.by_name(plugins.DETECTORS)

    def __getitem__(self, name: str) -> "Detector":
        from reelgate.components.detectors.base import Detector

        plugin = plugins.by_name(plugins.DETECTORS)[name]
        if not isinstance(detector := plugin.load(), Detector):
            raise ReelgateError(f"'{name}' of {plugin.source.name} is not a Detector. Make it one, or remove it.")
        if plugin.source.name == plugins.OURS:
            return detector
        return replace(detector, name=name, version=f"{detector.version}+{plugin.source.version}")


CATALOGUE = Catalogue()


def find_detector(name: str) -> "Detector":
    if name not in CATALOGUE:
        advice = "If it comes from a plug-in, install that here."
        raise ReelgateError(f"There is no detector '{name}'. {suggest(name, CATALOGUE)} {advice}")
    return CATALOGUE[name]
