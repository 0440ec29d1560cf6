"""The tables that expectations are checked on: a row for each video, and a row for each sampled frame.

A manifest's extra columns are stored in lower case. So all text here is, and an expectation's is changed to match.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from reelgate.components.common.errors import suggest
from reelgate.components.data.manifest import Video

TEXT_COLUMNS = ["id", "dataset", "path", "label", "role", "method", "group", "split", "codec"]
NUMBER_COLUMNS = ["width", "height", "frames", "seconds", "frame_rate", "bit_rate"]
COLUMN_KWARGS = ("column", "column_A", "column_B", "column_list")
VIDEO_ROW = "video row"  # in the table of frames. No column of a manifest has a space in its name here


class AuditTables:
    def __init__(
        self, videos: Sequence[Video], everything: Sequence[Video], frames: pd.DataFrame, contents: pd.DataFrame
    ) -> None:
        """Rows are numbered like `videos`. The extra columns of the other datasets are there too, but empty."""
        table = pd.DataFrame({n: [getattr(v, n).casefold() or None for v in videos] for n in TEXT_COLUMNS}, dtype="str")
        table = table.assign(**{name: [getattr(video, name) for video in videos] for name in NUMBER_COLUMNS})
        table = table.join(contents.set_index("id")[["face_found", "broken_flow"]], on="id")
        extras = {text: _extra_columns(text) for text in {video.extra for video in everything}}
        for name in sorted({name for extra in extras.values() for name in extra} - {*table, *frames}):
            table[name] = pd.Series([extras[video.extra].get(name) for video in videos], dtype=object)
            with suppress(ValueError):
                table[name] = pd.to_numeric(table[name])
        self.videos, self._frames = table, frames

    def is_about_frames(self, kwargs: dict[str, Any]) -> bool:
        return not _columns_in(kwargs).isdisjoint(self._frames.columns.drop("id"))

    def frames(self, kwargs: Sequence[dict[str, Any]]) -> pd.DataFrame:
        """Each with the columns of its video that these kwargs name."""
        named = [name for name in self.videos if name in {"id"}.union(*map(_columns_in, kwargs))]
        return self._frames.merge(self.videos[named].rename_axis(VIDEO_ROW).reset_index(), on="id")

    def adapt(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        """The kwargs with columns and values spelled as they are here. An unknown column is a ValueError."""
        adapted = self._adapt("", kwargs)
        if isinstance(values := adapted.get("value_set"), list) and isinstance(column := adapted.get("column"), str):
            # YAML reads 720 as a number and true as a Boolean, whatever the column holds.
            adapted["value_set"] = [str(value).casefold() for value in values]
            if column not in self.videos or pd.api.types.is_numeric_dtype(self.videos[column]):
                adapted["value_set"] = [_as_number(text) for text in adapted["value_set"]]
        return adapted

    def no_such_column(self, name: str) -> str:
        return f"there is no column '{name}'. {suggest(_column_name(name), {*self.videos, *self._frames})}"

    def _adapt(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {inner: self._adapt(inner, item) for inner, item in value.items()}
        if isinstance(value, list):
            return [self._adapt(key, item) for item in value]
        if key in (*COLUMN_KWARGS, "name"):  # "name" is a column's, in a row condition
            if (name := _column_name(str(value))) not in {*self.videos, *self._frames}:
                raise ValueError(self.no_such_column(str(value)))
            return name
        if key in ("regex", "regex_list") and isinstance(value, str):
            return f"(?i){value}"
        is_compared = key in ("value_pairs_set", "parameter", "row_condition", "pass_through_filter")
        return value.casefold() if is_compared and isinstance(value, str) else value


def _extra_columns(text: str) -> dict[str, str]:
    return {_column_name(name): value for name, value in json.loads(text or "{}").items()}


def _column_name(heading: str) -> str:
    """'Camera model' as camera_model, which a row condition can name."""
    return re.sub(r"\W+", "_", heading.casefold()).strip("_")


def _columns_in(kwargs: dict[str, Any]) -> set[str]:
    """And the other words of a row condition, which does no harm."""
    return set(re.findall(r"\w+", str([kwargs.get(key) for key in (*COLUMN_KWARGS, "row_condition")])))


def _as_number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
