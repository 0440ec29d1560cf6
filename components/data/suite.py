"""The workspace's expectations.yaml: a Great Expectations suite, with an action in the `meta` of each expectation.

Reading it does not import Great Expectations. Types, kwargs and columns are checked when the suite is run.
"""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator
from pydantic.alias_generators import to_snake

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.settings_file import SettingsFile
from reelgate.components.common.strict import Strict
from reelgate.components.common.workspace import WorkspaceDir

SUITE_FILE = "expectations.yaml"
DEFAULT_SUITE = Path(__file__).parent / "templates" / SUITE_FILE
FORMAT = 1
ACTIONS = ("warn", "set_aside", "stop")
SEVERITIES = {
    "critical": "stop",
    "warning": "warn",
    "info": "warn",
}  # Great Expectations' own, where no action is given
# These findings can be accepted, or take a video out of the test split. No expectation may pass for one.
RESERVED_NAMES = ("leak", "shortcut", "unreadable")


class Expectation(Strict):
    """With the keys under which Great Expectations saves one."""

    type: str
    kwargs: dict[str, Any] = Field(default_factory=dict)
    meta: dict[str, Any] | None = None
    description: str | None = None
    severity: str | None = None
    notes: str | list[str] | None = None
    id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _action_in_its_place(cls, values: Any) -> Any:
        if isinstance(values, dict) and "action" in values:
            raise ValueError(f"the action belongs under meta. Write 'meta: {{action: {values['action']}}}'.")
        return values

    @field_validator("type")
    @classmethod
    def _class_name_too(cls, name: str) -> str:
        return to_snake(name.strip())

    @model_validator(mode="after")
    def _check_meta(self) -> Self:
        if not self.action:
            raise ValueError(f"it has no action. Add 'meta: {{action: warn}}', or one of: {', '.join(ACTIONS[1:])}.")
        if self.action not in ACTIONS:
            raise ValueError(f"unknown action '{self.action}'. {suggest(self.action, ACTIONS)}")
        if self.name in RESERVED_NAMES or not re.fullmatch(r"[\w -]+", self.name):
            raise ValueError(f"it cannot be named '{self.name}'. Use plain words, but not {', '.join(RESERVED_NAMES)}.")
        return self

    @property
    def action(self) -> str:
        written = (self.meta or {}).get("action") or SEVERITIES.get(str(self.severity).lower(), "")
        return re.sub(r"[ -]", "_", str(written).strip().lower())

    @property
    def name(self) -> str:
        """The kind of its findings."""
        return str((self.meta or {}).get("name") or "expectation").strip().lower()


class Suite(Strict):
    name: str = "audit"
    expectations: list[Expectation]
    meta: dict[str, Any] | None = None
    notes: str | None = None
    id: str | None = None

    @field_validator("expectations", mode="before")
    @classmethod
    def _each_by_its_number(cls, items: Any) -> Any:
        if not isinstance(items, list):
            return items or []
        return [Expectation.parse(item, place_of(number)) for number, item in enumerate(items)]


def read_suite(workspace: WorkspaceDir) -> Suite:
    """Without the file, or with an empty one, the built-in suite."""
    file = workspace.root / SUITE_FILE
    values = SettingsFile(file).values() if file.exists() else None
    suite = Suite.parse(values or SettingsFile(DEFAULT_SUITE).values(), SUITE_FILE)
    if (written := (suite.meta or {}).get("format", FORMAT)) != FORMAT:
        raise ReelgateError(f"{file} has format {written}, and this reelgate reads {FORMAT}. Upgrade reelgate.")
    return suite


def place_of(number: int) -> str:
    return f"{SUITE_FILE}, expectation {number + 1}"
