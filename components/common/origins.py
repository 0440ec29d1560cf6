"""What is known of models from elsewhere, in the words that every report uses."""

from collections.abc import Mapping
from typing import Any

from reelgate.components.common.errors import ReelgateError

TABLE = "scores"  # the detector of a version that is only a table of scores


def origins_of(card: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One for an imported model, and one for each imported member of an ensemble."""
    parts = [card, *(stream["blueprint"] for stream in card["streams"].values())]
    return [part["origin"] for part in parts if "origin" in part]


def is_imported(model: Mapping[str, Any]) -> bool:
    return model["detector"] in ("onnx", "timm", TABLE)


def origin_notes(version: str, model: Mapping[str, Any]) -> list[str]:
    """`model` is the version's entry in the registry."""
    notes = []
    for origin in model.get("origins", ()):
        who = f"A member of {version}" if model["detector"] == "ensemble" else version
        training = "What it was trained on is not known, and its figures are too high if it has seen these videos."
        if origin["trained_on"]:
            training = f"Whoever imported it says that it was trained on {'; '.join(origin['trained_on'])}."
        notes.append(f"{who} was imported from {origin['source']}. {training}")
    return notes


def require_network(version: str, model: Mapping[str, Any]) -> None:
    """`model` is its card, or its entry in the registry."""
    if model["detector"] == TABLE:
        raise ReelgateError(
            f"{version} is a table of scores. It cannot score a file, so it is never a candidate and never served. "
            f"To have the gate hold candidates against it, set gate.baseline to {version} in params.yaml."
        )
