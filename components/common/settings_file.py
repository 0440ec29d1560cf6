"""A YAML file that people edit, such as params.yaml."""

import io
from pathlib import Path
from typing import Any

from pydantic import BeforeValidator
from ruamel.yaml import YAML, YAMLError

from reelgate.components.common.errors import ReelgateError

MAX_BYTES = 2**20
# For a list of words, which people also write as one word, and in capitals.
OneOrSeveral = BeforeValidator(
    lambda value: [str(word).lower() for word in (value if isinstance(value, list | tuple) else [value]) if word]
)


class SettingsFile:
    """As it was written, with its comments."""

    def __init__(self, path: Path) -> None:
        self.path, self.yaml = path, YAML()
        if not path.is_file():
            raise ReelgateError(f"{path} is missing. Restore it; an empty file means the defaults.")
        if path.stat().st_size > MAX_BYTES:
            raise ReelgateError(f"{path} is over the limit of 1 MiB. It should hold settings only.")
        self.document = self.parse(path.read_bytes(), str(path))
        if self.document is None:
            self.document = {}
        if not isinstance(self.document, dict):
            raise ReelgateError(f"{path} should hold lines of the form 'name: value'.")

    def parse(self, text: str | bytes, where: str) -> Any:
        try:
            return self.yaml.load(text)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or str(error).splitlines()[0]
            line = f", line {mark.line + 1}" if mark else ""
            advice = "Put quotes around a value that begins with *." if "alias" in str(error) else "Correct it there."
            raise ReelgateError(f"{where}{line}: not valid YAML ({cause}). {advice}") from None

    def text(self) -> str:
        buffer = io.StringIO()
        self.yaml.dump(self.document, buffer)
        return buffer.getvalue()

    def values(self) -> Any:
        return YAML(typ="safe").load(self.text())
