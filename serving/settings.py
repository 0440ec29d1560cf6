"""Where a service runs, and with which settings."""

import os
from pathlib import Path
from typing import Self

from reelgate.components.common.strict import Strict
from reelgate.components.settings.serving import ServingSettings

SETUP, TOKEN, HOME = "REELGATE_SERVICE", "REELGATE_API_TOKEN", "REELGATE_HOME"
BENTO_SETUP, BENTO_REGISTRY = "service.json", "published"  # beside the package, in a Bento


class Setup(Strict):
    home: Path  # the workspace, or a replica's own folder
    follow: str | None = None  # a published registry, for a replica
    name: str = ""
    max_upload_mb: int = 5120
    serving: ServingSettings = ServingSettings()

    @classmethod
    def find(cls) -> Self:
        """From `process.serving`, or else from the Bento that this code lies in."""
        if SETUP in os.environ:
            return cls.model_validate_json(os.environ[SETUP])
        bento = Path(__file__).parents[2]
        serving = ServingSettings.model_validate_json((bento / BENTO_SETUP).read_bytes())
        return cls(home=replica_home(), follow=str(bento / BENTO_REGISTRY), serving=serving)


def replica_home() -> Path:
    return Path(os.environ.get(HOME) or Path.home() / ".local/state/reelgate").resolve()
