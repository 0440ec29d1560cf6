"""The sections of params.yaml. Reading them loads no numerical library, so quick commands stay quick."""

from typing import Any, Literal
from zoneinfo import available_timezones

from pydantic import Field, HttpUrl, PositiveFloat, field_validator

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.settings_file import SettingsFile
from reelgate.components.common.strict import Names, Share, Strict
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.findings import AuditSettings
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.gate.policy import GateSettings
from reelgate.components.settings.serving import ServingSettings

EventKind = Literal["regression", "promotion", "refusal", "failure", "rollback", "drift", "takedown"]


class ScheduleSettings(Strict):
    reevaluate: str | None = "0 * * * *"
    retrain: str | None = "30 2 * * 1"
    monitor: str | None = "15 6 * * *"
    timezone: str = "UTC"
    inbox: str = Field("inbox", min_length=1)  # the watched folder, from the workspace
    settle_seconds: float = Field(600, ge=0)  # without a change, after which a dataset counts as copied
    regression_margin: Share = Field(0.05, ge=0, le=1)
    drift_days: int = Field(7, ge=1)
    clean_after_days: int = Field(30, ge=0)
    work_pool: str | None = None
    heartbeat_url: HttpUrl | None = None

    @field_validator("reevaluate", "retrain", "monitor", mode="before")
    @classmethod
    def _or_off(cls, value: Any) -> Any:
        return None if str(value).strip().lower() in ("", "off", "no", "never", "none", "false") else value

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name != "UTC" and not (name := {zone.lower(): zone for zone in available_timezones()}.get(name.lower(), "")):
            raise ValueError("it is not a time zone. Write it like Europe/Paris.")
        return name


class NotifySettings(Strict):
    webhook: HttpUrl | None = None
    blocks: Names = ()  # Prefect's, like slack-webhook/alerts
    reports_url: HttpUrl | None = None  # where the team's web server shows the folder reports/
    mute: tuple[EventKind, ...] = ()

    @field_validator("mute", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [str(kind).lower() for kind in (value if isinstance(value, list | tuple) else [value]) if kind]


class Settings(Strict):
    preset: Literal["auto", "quick", "paper"] = "auto"
    seed: int = Field(0, ge=0, lt=2**32)
    detectors: list[str] = Field(["lora-tsf"], min_length=1)
    settings: dict[str, dict[str, Any] | None] | None = None
    dataset_weights: dict[str, PositiveFloat] = Field(default_factory=dict)  # factors on their shares of training
    audit: AuditSettings = AuditSettings()
    sweep: SweepSettings = SweepSettings()
    operating_point: OperatingPoint = OperatingPoint()
    gate: GateSettings = GateSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    notify: NotifySettings = NotifySettings()
    serving: ServingSettings = ServingSettings()

    @field_validator("detectors", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return [str(name).lower() for name in names] if isinstance(names, list) else names

    @field_validator("dataset_weights", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        """YAML reads a name such as 2026 as a number."""
        return {str(name): weight for name, weight in value.items()} if isinstance(value, dict) else value or {}

    @property
    def policy(self) -> GateSettings:
        return self.gate.at(self.operating_point)


def read_settings(workspace: WorkspaceDir) -> Settings:
    return Settings.parse(SettingsFile(workspace.params).values(), workspace.params.name)
