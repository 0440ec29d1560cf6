"""A spec: the short YAML file that says how to feed someone else's network, and how to read its answer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.common.settings_file import SettingsFile
from reelgate.components.common.strict import Names
from reelgate.components.layers.imported import Convention
from reelgate.components.video.inputs import Input

READY = {file.stem: file for file in sorted(Path(__file__).with_name("templates").glob("*.yaml"))}
USUAL_INPUT = {"kind": "rgb", "interval": 5, "samples": 32, "margin": 1.3}
NEEDED = {
    "size": "size: 224",
    "mean": "mean: [0.485, 0.456, 0.406]",
    "std": "std: [0.229, 0.224, 0.225]",
    "output": "output: logits",
    "classes": "classes: [real, fake]",
}


class Spec(Convention, Input):
    format: Literal[1] = 1
    steps: int = Field(1, ge=1, le=512)
    """The frames that an ONNX graph takes as one sequence."""
    trained_on: Names = ()
    """What it was trained on, for reports. The name of one of the workspace's datasets keeps that out of its tests."""
    hub: str = ""
    """The repository on the Hugging Face hub that a ready spec is for."""
    file: str = "model.safetensors"
    """The weights' name in a repository or folder."""
    architecture: str = ""
    """timm's name for it."""
    options: dict[str, bool | int | float | str] = Field(default_factory=dict)
    """Arguments of that architecture."""
    prefix: str = ""
    """What the names of its weights begin with in the file."""
    naming: Literal["timm", "transformers-clip", "transformers-dinov3"] = "timm"
    """Whose names follow that prefix."""
    head: str = ""
    """The prefix of a linear layer that takes the place of timm's own classifier."""
    unit_length: bool = False
    """Scale the features to unit length before that layer."""

    def part(self, kind: Any) -> Any:
        return kind(**self.model_dump(include=set(kind.model_fields)))


def find_spec(named: str | None, source: str) -> Path | None:
    """The one that is named, or else one beside the model's file, or else a ready one for its name on the hub."""
    if named:
        if Path(named).is_file() or named.lower() in READY:
            return Path(named) if Path(named).is_file() else READY[named.lower()]
        raise ReelgateError(f"--spec: '{named}' is neither a file nor a ready spec. {suggest(named, READY)}")
    if Path(source).is_file():
        return next(filter(Path.is_file, map(Path(source).with_suffix, (".yaml", ".yml"))), None)
    return next((file for file in READY.values() if values_in(file).get("hub", "").lower() == source.lower()), None)


def values_in(file: Path | None) -> dict[str, Any]:
    values = SettingsFile(file).values() if file else {}
    if not isinstance(values := values or {}, dict):
        raise ReelgateError(f"{file} should hold lines of the form 'name: value'.")
    return values


def timm_values(config: Any) -> dict[str, Any]:
    """What timm's config.json tells of a model."""
    if not isinstance(config, dict) or "architecture" not in config:
        return {}
    trained = config.get("pretrained_cfg") or config
    labels = [str(name).lower() for name in config.get("label_names") or ()]
    pooling = {"global_pool": config["global_pool"]} if config.get("global_pool") else {}
    found = {
        "architecture": config["architecture"],
        "options": pooling | config.get("model_args", {}),
        "size": trained.get("input_size", [None])[-1],
        **{name: trained.get(name) for name in ("mean", "std")},
        "output": "logits",
        "classes": labels if set(labels) <= {"real", "fake"} else None,
    }
    return {name: value for name, value in found.items() if value}


def parse_spec(values: Mapping[str, Any], file: Path | None, source: str) -> Spec:
    given = {name: value for name, value in values.items() if value is not None}
    lacking = [line for name, line in NEEDED.items() if name not in given]
    if lacking and given.keys() <= Spec.model_fields.keys():  # a misspelt name gets a better message below
        raise ReelgateError(
            f"{f'{file} is incomplete' if file else f'{source} needs a spec'}: nothing says what its "
            f"{', '.join(line.partition(':')[0] for line in lacking)} should be. Write lines like "
            f"{', '.join(map(repr, lacking))} into "
            + ("it." if file else f"a file, and name that with --spec. Ready specs are {', '.join(READY)}.")
        )
    return Spec.parse(USUAL_INPUT | given, str(file or source))
