"""params.yaml: read it, check it, and change it from the command line."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator
from ruamel.yaml import YAML, YAMLError

from reelgate.components.common.compute import best_device
from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.files import write_text
from reelgate.components.common.strict import Strict, merged
from reelgate.components.data.findings import AuditSettings
from reelgate.components.detectors.base import Preset
from reelgate.components.detectors.catalogue import CATALOGUE, find_detector
from reelgate.components.release.gate import GateSettings
from reelgate.components.training.grid import Point, Training, expand
from reelgate.components.training.settings import SweepSettings

MAX_BYTES = 2**20


class Params(Strict):
    preset: Literal["auto", "quick", "paper"] = "auto"
    seed: int = Field(0, ge=0, lt=2**32)
    detectors: list[str] = Field(["icapsnet-tsf"], min_length=1)
    settings: dict[str, dict[str, Any] | None] | None = None
    audit: AuditSettings = AuditSettings()
    sweep: SweepSettings = SweepSettings()
    gate: GateSettings = GateSettings()

    @field_validator("detectors", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return [str(name).lower() for name in names] if isinstance(names, list) else names

    @property
    def resolved_preset(self) -> Preset:
        if self.preset != "auto":
            return self.preset
        return "quick" if best_device().type == "cpu" else "paper"

    def changes(self, detector: str) -> Mapping[str, Any]:
        """To a detector's preset. Those to its members count too."""
        theirs = {name: self._section(name) for name in self.members(detector) if self._section(name)}
        return merged({"changes": theirs} if theirs else {}, self._section(detector))

    def members(self, detector: str) -> list[str]:
        return [name for name in find_detector(detector).members(self._section(detector)) if name in CATALOGUE]

    def _section(self, detector: str) -> Mapping[str, Any]:
        return (self.settings or {}).get(detector) or {}

    def grid(self) -> tuple[list[Point], list[Training]]:
        """Every combination of every chosen detector, and the trainings that they need."""
        points, trainings = [], []
        for name in dict.fromkeys(self.detectors):
            own = expand(find_detector(name), self.resolved_preset, self.changes(name))
            points += own[0]
            trainings += own[1]
        return points, trainings


class ParamsFile:
    """Changes keep the file's comments, and reach the disk only on `save`."""

    def __init__(self, path: Path) -> None:
        self.path, self.yaml = path, YAML()
        self.changed = False
        if not path.is_file():
            raise ReelgateError(f"{path} is missing. Restore it; an empty file means the defaults.")
        if path.stat().st_size > MAX_BYTES:
            raise ReelgateError(f"{path} is over the limit of 1 MiB. It should hold settings only.")
        self.document = self._parse(path.read_bytes(), str(path))
        if self.document is None:
            self.document = {}
        if not isinstance(self.document, dict):
            raise ReelgateError(f"{path} should hold lines of the form 'name: value'.")

    def params(self) -> Params:
        params = Params.parse(YAML(typ="safe").load(self._text()), self.path.name)
        for name in [*params.detectors, *(params.settings or {})]:
            find_detector(name)
        return params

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
            value = str(Path(text).expanduser().resolve()) if is_folder else self._parse(text, f"--set {key}")
            for full_key in self._full_keys(key):
                self.set(full_key, value)

    def save(self) -> None:
        if self.changed:
            write_text(self.path, self._text())

    def _full_keys(self, key: str) -> list[str]:
        first = key.split(".")[0]
        if first in Params.model_fields:
            return [key]
        if first in CATALOGUE:
            return [f"settings.{key}"]
        params = self.params()
        names = [name for chosen in params.detectors for name in (chosen, *params.members(chosen))]
        fields = {name: find_detector(name).settings.model_fields for name in names}
        if owners := [name for name in fields if first in fields[name]]:
            return [f"settings.{name}.{key}" for name in owners]
        valid = {*Params.model_fields, *(field for own in fields.values() for field in own)}
        raise ReelgateError(f"--set: unknown setting '{first}'. {suggest(first, valid)}")

    def _parse(self, text: str | bytes, where: str) -> Any:
        try:
            return self.yaml.load(text)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or str(error).splitlines()[0]
            line = f", line {mark.line + 1}" if mark else ""
            raise ReelgateError(f"{where}{line}: not valid YAML ({cause}). Mend it there.") from None

    def _text(self) -> str:
        buffer = io.StringIO()
        self.yaml.dump(self.document, buffer)
        return buffer.getvalue()
