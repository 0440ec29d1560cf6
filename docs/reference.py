"""A MkDocs hook that writes the reference of commands, settings and the Python API from the code."""

import ast
import inspect
import json
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import Any

import typer
from mkdocs.structure.files import File, Files
from pydantic import BaseModel

from reelgate.api.results import Result
from reelgate.cli.main import app
from reelgate.components.settings.sections import Settings


def on_files(files: Files, config: Any) -> Files:
    pages = {"commands": commands(typer.main.get_command(app), "reelgate"), "settings": settings(), "python": python()}
    for name, blocks in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content="\n\n".join(blocks)))
    return files


def commands(command: Any, name: str) -> Iterator[str]:
    context, inner = typer.Context(command, info_name=name), getattr(command, "commands", {})
    yield "# Commands" if name == "reelgate" else f"## {name}"
    yield escape(inspect.cleandoc(command.help or ""))
    yield f"```\n{name} {' '.join(command.collect_usage_pieces(context))}\n```"
    if rows := [record for parameter in command.params if (record := parameter.get_help_record(context))]:
        yield table(["Argument or option", "Meaning"], [[code(given), escape(meaning)] for given, meaning in rows])
    for word, other in inner.items():
        yield from commands(other, f"{name} {word}")


def settings(section: type[BaseModel] = Settings, name: str = "") -> Iterator[str]:
    if name:
        yield f"## {name}"
    else:
        yield "# Settings"
        yield (
            "These are the keys of `params.yaml`. Each heading below is a section of that file. A share can be written "
            "as `0.05` or as `5%`. [Detectors](../detectors.md) has the settings that go under `settings`."
        )
    fields, defaults = section.model_fields, section().model_dump(mode="json")
    inner = {key: type(field.default) for key, field in fields.items() if isinstance(field.default, BaseModel)}
    meanings = field_docstrings(section)  # a setting without one fails the build
    rows = [
        [code(key), f"[Section](#{key})" if key in inner else code(json.dumps(defaults[key])), meanings[key]]
        for key in fields
    ]
    yield table(["Setting", "Default", "Meaning"], rows)
    for key, kind in inner.items():
        yield from settings(kind, key)


def field_docstrings(section: type) -> dict[str, str]:
    (definition,) = ast.parse(inspect.getsource(section)).body
    return {
        field.target.id: " ".join(below.value.value.split())
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def python() -> Iterator[str]:
    yield "# Python\n\n[Use reelgate from Python](../python-api.md) has examples."
    yield from (f"::: reelgate.{name}" for name in ("Workspace", "load", "Model", "ReelgateError"))
    yield from (f"::: {kind.__module__}.{kind.__name__}" for kind in with_subclasses(Result))


def with_subclasses(kind: type) -> Iterator[type]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from with_subclasses(subclass)


def table(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def code(text: str) -> str:
    return f"`{text}`"
