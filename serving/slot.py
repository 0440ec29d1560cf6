"""The model being served, which follows promotions without a restart."""

import logging
import threading

from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.release.registry import Registry

logger = logging.getLogger(__name__)


class Slot:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._lock = threading.Lock()
        self._predictor = self._load(registry.resolve("production"))

    def predictor(self) -> Predictor:
        """Requests that are under way finish on the model that they began with."""
        with self._lock:
            try:
                if (version := self.registry.resolve("production")) != self._predictor.name:
                    self._predictor = self._load(version)
            except Exception:
                logger.exception("The production model cannot be loaded; still serving %s", self._predictor.name)
            return self._predictor

    def _load(self, version: str) -> Predictor:
        return Predictor(Bundle.load(self.registry.folder(version)), version)
