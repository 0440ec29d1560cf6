"""The settings as training reads them, and changes to params.yaml from the command line.

The detectors are imported only where they are needed, since they bring PyTorch.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import write_text
from reelgate.components.common.strict import merged
from reelgate.components.settings.sections import Settings, SettingsFile

if TYPE_CHECKING:
    from reelgate.components.detectors.base import Preset
    from reelgate.components.training.grid import Point, Training
    from reelgate.components.training.search_space import SearchSpace


class Params(Settings):
    @property
    def resolved_preset(self) -> "Preset":
        if self.preset != "auto":
            return self.preset
        from reelgate.components.common.compute import best_device

        return "quick" if best_device().type == "cpu" else "paper"

    def changes(self, detector: str) -> Mapping[str, Any]:
        """To a detector's preset. Those to its members count too."""
        theirs = {name: self._section(name) for name in self.members(detector) if self._section(name)}
        return merged({"changes": theirs} if theirs else {}, self._section(detector))

    def members(self, detector: str) -> list[str]:
        from reelgate.components.detectors.catalogue import CATALOGUE, find_detector

        return [name for name in find_detector(detector).members(self._section(detector)) if name in CATALOGUE]

    def _section(self, detector: str) -> Mapping[str, Any]:
        return (self.settings or {}).get(detector) or {}

    def grid(self) -> "tuple[list[Point], list[Training]]":
        """Every combination of every chosen detector, and the trainings that they need. In a search, its corners."""
        from reelgate.components.detectors.catalogue import find_detector
        from reelgate.components.training.grid import expand

        for name in self.settings or {}:
            find_detector(name)
        grids = [(space.corners, space.corner_trainings) for space in self.spaces()] or [
            expand(find_detector(name), self.resolved_preset, self.changes(name))
            for name in dict.fromkeys(self.detectors)
        ]
        return [point for points, _ in grids for point in points], [one for _, own in grids for one in own]

    def spaces(self) -> "list[SearchSpace]":
        """What a random or Optuna search draws from. A grid has none."""
        from reelgate.components.training.search_space import SearchSpace

        names = [] if self.sweep.search == "grid" else dict.fromkeys(self.detectors)
        return [SearchSpace(name, self.resolved_preset, self.changes(name)) for name in names]


class ParamsFile(SettingsFile):
    """Changes keep the file's comments, and reach the disk only on `save`."""

    changed = False

    def params(self) -> Params:
        return Params.parse(self.values(), self.path.name)

    def set(self, key: str, value: Any) -> None:
        *sections, last = key.split(".")
        place = self.document
        for section in sections:
            if not isinstance(place.get(section), dict) or not place[section]:
                place[section] = {}
            place = place[section]
        place[last] = value
        self.changed = True

    def assign(self, assignments: Sequence[str]) -> None:
        """Apply KEY=VALUE pairs. A detector's own setting goes to each chosen detector or member that has it."""
        for assignment in assignments:
            key, equals, text = (part.strip() for part in assignment.partition("="))
            if not equals or not key:
                raise ReelgateError(f"--set {assignment}: write KEY=VALUE, as in --set fusion_weight=[0.6,0.8].")
            is_folder = key.endswith("trunk") and text and Path(text).expanduser().is_dir()
            value = str(Path(text).expanduser().resolve()) if is_folder else self.parse(text, f"--set {key}")
            for full_key in self._full_keys(key):
                self.set(full_key, value)

    def save(self) -> None:
        if self.changed:
            write_text(self.path, self.text())

    def _full_keys(self, key: str) -> list[str]:
        first = key.split(".")[0]
        if first in Params.model_fields:
            return [key]
        from reelgate.components.detectors.catalogue import CATALOGUE, find_detector

        if first in CATALOGUE:
            return [f"settings.{key}"]
        params = self.params()
        names = [name for chosen in params.detectors for name in (chosen, *params.members(chosen))]
        fields = {name: find_detector(name).settings.model_fields for name in names}
        if owners := [name for name in fields if first in fields[name]]:
            return [f"settings.{name}.{key}" for name in owners]
        valid = {*Params.model_fields, *(field for own in fields.values() for field in own)}
        raise ReelgateError(f"--set: unknown setting '{first}'. {suggest(first, valid)}")
