"""Settings that are typed and frozen, and that refuse unknown keys."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from reelgate.components.common.errors import ReelgateError, suggest


def _from_percent(value: Any) -> Any:
    return float(value.strip()[:-1]) / 100 if isinstance(value, str) and value.strip().endswith("%") else value


Share = Annotated[float, BeforeValidator(_from_percent)]  # 0.05, or 5%
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ())]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, values: Any) -> Any:
        if values is None:  # a YAML section with nothing under it
            return {}
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting '{key}'. {suggest(str(key), cls.model_fields)}")
        choices = {key for key in values if get_origin(cls.model_fields[key].annotation) is Literal}
        return {k: v.lower() if k in choices and isinstance(v, str) else v for k, v in values.items()}

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate what a user wrote in the place called `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            if first["type"] == "value_error":
                message = str(first["ctx"]["error"])
            else:
                message = f"{first['msg'].removeprefix('Input ')}, but is {first['input']!r}."
            raise ReelgateError(": ".join(filter(None, [where, key, message]))) from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(result.get(key), Mapping) and isinstance(value, Mapping | None):
            value = merged(result[key], value or {})
        result[key] = value
    return result


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} as {"a": {"b": 1}}."""
    result: dict[str, Any] = {}
    for key, value in dotted.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        result = merged(result, value)
    return result
