"""Retrain, gate and serve deepfake video detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reelgate.api.model import Model, load
    from reelgate.api.workspace import Workspace
    from reelgate.components.common.errors import ReelgateError

__all__ = ["Model", "ReelgateError", "Workspace", "load"]
__version__ = "0.2.0"
_HOMES = {
    "Model": "api.model",
    "load": "api.model",
    "Workspace": "api.workspace",
    "ReelgateError": "components.common.errors",
}


def __getattr__(name: str) -> Any:
    """On first use, so that a worker process imports only its own module."""
    if name not in _HOMES:
        raise AttributeError(f"module 'reelgate' has no attribute '{name}'")
    return getattr(import_module(f"reelgate.{_HOMES[name]}"), name)
