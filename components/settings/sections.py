"""The sections of params.yaml. Reading them loads no numerical library, so quick commands stay quick."""

from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import Field, HttpUrl, PositiveFloat, field_validator

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.settings_file import OneOrSeveral, SettingsFile
from reelgate.components.common.strict import Names, Share, Strict
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.findings import AuditSettings
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.gate.policy import GateSettings
from reelgate.components.settings.serving import ServingSettings

EventKind = Literal["regression", "promotion", "refusal", "failure", "rollback", "drift", "takedown"]


class ScheduleSettings(Strict):
    """When the scheduled jobs run, and what they look at."""

    reevaluate: str | None = "0 * * * *"
    """When to take in new datasets and score the production model on them, as a cron time or `off`."""
    retrain: str | None = "30 2 * * 1"
    """When to retrain if the data or the settings have changed, as a cron time or `off`."""
    monitor: str | None = "15 6 * * *"
    """When to check the service's uploads for drift, as a cron time or `off`."""
    timezone: str = "UTC"
    """The time zone of the cron times, such as `Europe/Paris`."""
    inbox: str = Field("inbox", min_length=1)
    """The folder that is watched for new datasets. A relative path starts at the workspace."""
    settle_seconds: float = Field(600, ge=0)
    """How long a dataset in the inbox must stay unchanged before it counts as fully copied."""
    regression_margin: Share = Field(0.05, ge=0, le=1)
    """How far the whole interval of a figure must lie below the model's own test figure to count as a regression."""
    drift_days: int = Field(7, ge=1)
    """How many days of the service's decision log the drift check reads."""
    clean_after_days: int = Field(30, ge=0)
    """The age at which caches and trials that are no longer in use are deleted."""
    work_pool: str | None = None
    """A Prefect work pool whose workers run the jobs. Without one, `reelgate schedule` runs them itself."""
    heartbeat_url: HttpUrl | None = None
    """An address that gets a GET while the schedule is healthy. Give a secret one in `REELGATE_HEARTBEAT_URL`."""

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
    """Who is told about promotions, regressions, drift and failures."""

    urls: Names = ()
    """Addresses for Apprise: Teams, Google Chat, Slack, e-mail and more. Give secret ones in `REELGATE_NOTIFY_URLS`."""
    webhook: HttpUrl | None = None
    """An address that gets each event as a POST of JSON. Give a secret one in `REELGATE_WEBHOOK`."""
    blocks: Names = ()
    """Prefect notification blocks, such as `slack-webhook/alerts`."""
    reports_url: HttpUrl | None = None
    """Where your web server shows the folder `reports/`. Without it, messages link to `file:` addresses."""
    mute: Annotated[tuple[EventKind, ...], OneOrSeveral] = ()
    """The kinds of event that are not sent."""


class Settings(Strict):
    """All of params.yaml."""

    preset: Literal["auto", "quick", "paper"] = "auto"
    """The size of the detectors: `quick` for a CPU, `paper` as published, or `auto` for `paper` if there is a GPU."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of everything that is random in training."""
    detectors: Annotated[list[str], OneOrSeveral] = Field(["lora-tsf"], min_length=1)
    """The detectors to train. The one that does best on the validation split goes to the gate."""
    settings: dict[str, dict[str, Any] | None] | None = None
    """Changes to each detector's preset, under its name. A single value is fixed, and a list of values is swept."""
    dataset_weights: dict[str, PositiveFloat] = Field(default_factory=dict)
    """For each dataset that is named, a factor on its share of the training examples."""
    audit: AuditSettings = AuditSettings()
    """The limits of the data audit."""
    sweep: SweepSettings = SweepSettings()
    """Where and how the trainings run."""
    operating_point: OperatingPoint = OperatingPoint()
    """The false-positive rate that sets the threshold, and the share of fakes that reports assume."""
    gate: GateSettings = GateSettings()
    """What a new model has to show before it is promoted."""
    schedule: ScheduleSettings = ScheduleSettings()
    """When the scheduled jobs run."""
    notify: NotifySettings = NotifySettings()
    """Who is told about what happens."""
    serving: ServingSettings = ServingSettings()
    """The settings of the HTTP service."""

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
