"""Where a service runs, and with which settings."""

import os
from pathlib import Path
from typing import Any, Self

from reelgate.components.common.strict import Strict
from reelgate.components.settings.serving import ServingSettings

SETUP, TOKEN, HOME = "REELGATE_SERVICE", "REELGATE_API_TOKEN", "REELGATE_HOME"
BENTO_SETUP = "service.json"  # beside the package, in a Bento


class BentoModel(Strict):
    tag: str  # in BentoML's model store
    registry: dict[str, Any]  # of this one model


class Setup(Strict):
    home: Path  # the workspace, or a replica's own folder
    follow: str | None = None  # a published registry, for a replica
    bento: BentoModel | None = None
    name: str = ""
    max_upload_mb: int = 5120
    serving: ServingSettings = ServingSettings()

    @property
    def has_workspace(self) -> bool:
        return not (self.follow or self.bento)

    @classmethod
    def find(cls) -> Self:
        """From `process.serving`, or else from the Bento that this code lies in."""
        if SETUP in os.environ:
            return cls.model_validate_json(os.environ[SETUP])
        setup = cls.model_validate_json((Path(__file__).parents[2] / BENTO_SETUP).read_bytes())
        return setup.model_copy(update={"home": replica_home()})


def replica_home() -> Path:
    return Path(os.environ.get(HOME) or Path.home() / ".local/state/reelgate").resolve()
