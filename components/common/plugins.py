"""Find detectors, layouts and gate rules: our own, those of installed packages, and those of a workspace's files.

Each is an entry point, so listing the installed ones imports none of them.
"""

import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, PathDistribution, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from reelgate.components.common.errors import ReelgateError, first_line
from reelgate.components.common.files import digest
from reelgate.components.common.workspace import OPEN

DETECTORS, LAYOUTS, RULES = "reelgate.detectors", "reelgate.layouts", "reelgate.rules"
IN_A_FILE = {DETECTORS: "DETECTOR", LAYOUTS: "LAYOUT", RULES: "RULE"}
OURS = "reelgate"
FOLDER, ELSEWHERE = "plugins", "REELGATE_PLUGINS"  # in a workspace, and the variable that names another
PACKED = "packed-plugins"  # beside our code in a Bento
_COMPONENTS = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Source:
    """A package, or a file such as plugins/stripes.py."""

    name: str
    version: str  # of a file, the hash of its text
    module: str  # the top-level one
    code: bytes | None = None  # of a file

    def record(self) -> dict[str, str]:
        return {"name": self.name, "version": self.version}


@dataclass(frozen=True)
class Plugin:
    entry: EntryPoint
    source: Source

    def load(self) -> Any:
        try:
            return self.entry.load()
        except Exception as error:
            raise self.failure("cannot be loaded", error) from error

    def failure(self, what: str, error: Exception) -> Exception:
        """Someone else's code may raise anything, and the user has to learn whose it was."""
        if self.source.name == OURS or isinstance(error, ReelgateError):
            return error
        return _failure(f"'{self.entry.name}' of {self.source.name}", what, error)


@cache
def own(group: str) -> list[Plugin]:
    """From the file that our metadata is made of, since a Bento has no metadata, and a checkout's goes stale."""
    entries = PathDistribution(_COMPONENTS).entry_points.select(group=group)
    return [Plugin(entry, Source(OURS, "", OURS)) for entry in entries]


def outside(group: str) -> list[Plugin]:
    found = [plugin for plugin in _installed(tuple(sys.path)) if plugin.entry.group == group]
    for source in _files():
        if thing := getattr(_run(source), IN_A_FILE[group], None):
            name = getattr(thing, "name", Path(source.name).stem)
            found.append(Plugin(EntryPoint(name, f"{source.module}:{IN_A_FILE[group]}", group), source))
    return found


def by_name(group: str) -> dict[str, Plugin]:
    """Ours come first."""
    found: dict[str, Plugin] = {}
    for plugin in [*own(group), *outside(group)]:
        if (first := found.setdefault(name := plugin.entry.name.lower(), plugin)) is not plugin:
            raise ReelgateError(
                f"Both {first.source.name} and {plugin.source.name} have a {IN_A_FILE[group].lower()} called "
                f"'{name}'. Rename or remove the second."
            )
    return found


def versions(*groups: str) -> dict[str, str]:
    """Of the packages and files that add to these groups."""
    return dict(sorted((plugin.source.name, plugin.source.version) for group in groups for plugin in outside(group)))


def source_of(kind: type) -> Source | None:
    """The plug-in that a class is from, or None for one of ours."""
    if (module := kind.__module__.partition(".")[0]) == OURS:
        return None
    if source := _ran.get(module) or next((source for source in _packages() if source.module == module), None):
        return source
    raise ReelgateError(
        f"{kind.__name__} is defined in {kind.__module__}, where a stored model could not find it again. "
        "Define it in the package that has the entry point, or in the plug-in's own file."
    )


def find(needed: Mapping[str, str]) -> Source:
    """What a model's record names, at whatever version is here. The model's probe tells whether that one will do."""
    if source := next((s for s in _sources() if s.name == needed["name"]), None):
        return source
    advice = f"Install {needed['name']}=={needed['version']} wherever the model is trained or run."
    if needed["name"].startswith(f"{FOLDER}/"):
        advice = f"Put that file into the workspace, or set {ELSEWHERE} to a folder that holds it."
    raise ReelgateError(
        f"The model needs the plug-in {needed['name']}, which is missing on {os.uname().nodename}. {advice}"
    )


def load(source: Source) -> None:
    """Have its networks' classes defined."""
    if source.code is not None:
        _run(source)
    for plugin in _installed(tuple(sys.path)):
        if plugin.source.name == source.name and plugin.entry.group == DETECTORS:
            plugin.load()


def receive(source: Source) -> None:
    """In a process that is sent work, perhaps on another machine. A file comes along; a package has to be there."""
    if source.code is not None:
        _received[source.name] = source
    elif (here := find(source.record())).version != source.version:
        raise ReelgateError(
            f"{os.uname().nodename} has version {here.version} of the plug-in {source.name}. "
            f"Install {source.version} there, as in the workspace."
        )


def needed_by(card: Mapping[str, Any]) -> list[Source]:
    needs = {stream["plugin"]["name"]: stream["plugin"] for stream in card["streams"].values() if "plugin" in stream}
    return [find(needed) for needed in needs.values()]


def installed_versions(card: Mapping[str, Any]) -> dict[str, str]:
    return {source.name: source.version for source in needed_by(card)}


_ran: dict[str, Source] = {}  # the files that this process has run, by module
_received: dict[str, Source] = {}


def _sources() -> Iterator[Source]:
    yield from _received.values()
    yield from _files()
    yield from _packages()


def _packages() -> Iterator[Source]:
    return (plugin.source for plugin in _installed(tuple(sys.path)))


@cache
def _installed(_path: tuple[str, ...]) -> list[Plugin]:
    """Reading every package's metadata takes a while, so it is done once for each search path."""
    entries = entry_points()
    return [
        Plugin(entry, Source(entry.dist.name, entry.dist.version, entry.module.partition(".")[0]))
        for group in IN_A_FILE
        for entry in sorted(entries.select(group=group), key=lambda entry: entry.name)
        if entry.dist and entry.dist.name != OURS
    ]


def _files() -> list[Source]:
    workspace = os.environ.get(OPEN)
    folders = [os.environ.get(ELSEWHERE), workspace and Path(workspace, FOLDER), _COMPONENTS.with_name(PACKED)]
    found: dict[str, Source] = {}
    for file in (file for folder in folders if folder for file in sorted(Path(folder).glob("[!._]*.py"))):
        name, code = f"{FOLDER}/{file.name}", file.read_bytes()
        version = digest(code.hex())
        found.setdefault(name, Source(name, version, f"reelgate_plugin_{digest(name, version)}", code))
    return list(found.values())


def _run(source: Source) -> ModuleType:
    if source.module not in _ran:
        sys.modules[source.module] = module = ModuleType(source.module)
        try:
            exec(compile(source.code or b"", source.name, "exec"), module.__dict__)
        except Exception as error:
            raise _failure(source.name, "cannot be loaded", error) from error
        _ran[source.module] = source
    return sys.modules[source.module]


def _failure(name: str, what: str, error: Exception) -> ReelgateError:
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError | ImportError) else f", in {last.filename}, line {last.lineno}"
    return ReelgateError(
        f"The plug-in {name} {what} ({type(error).__name__}: {first_line(error)}{place}). Correct or remove it."
    )
