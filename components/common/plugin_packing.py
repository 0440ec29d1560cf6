"""Copy the plug-ins that a model needs into a Bento. A team's own package is on no index that its build could reach."""

import shutil
from collections.abc import Mapping
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from reelgate.components.common.files import write_text
from reelgate.components.common.plugins import DETECTORS, OURS, PACKED, Source, needed_by


def pack_plugins(card: Mapping[str, Any], context: Path) -> list[str]:
    """`context` is the folder that the Bento imports from. Returns what they require, at the versions that are here."""
    required = set()
    for source in needed_by(card):
        if source.code is None:
            required |= _pack_package(source, context)
        else:
            (folder := context / OURS / PACKED).mkdir(parents=True, exist_ok=True)
            (folder / Path(source.name).name).write_bytes(source.code)
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(required - {OURS})]


def _pack_package(source: Source, context: Path) -> set[str]:
    package = distribution(source.name)
    entries = package.entry_points.select(group=DETECTORS)
    for spec in filter(None, map(find_spec, {entry.module.partition(".")[0] for entry in entries})):
        for folder in spec.submodule_search_locations or ():
            shutil.copytree(
                folder, context / spec.name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
            )
        if spec.origin and not spec.submodule_search_locations:
            shutil.copy(spec.origin, context)
    metadata = context / f"{source.name.replace('-', '_')}-{source.version}.dist-info"
    write_text(metadata / "METADATA", f"Metadata-Version: 2.1\nName: {source.name}\nVersion: {source.version}\n")
    write_text(
        metadata / "entry_points.txt", "\n".join([f"[{DETECTORS}]", *(f"{e.name} = {e.value}" for e in entries)])
    )
    requirements = map(Requirement, package.requires or ())
    return {needed.name for needed in requirements if not needed.marker or needed.marker.evaluate({"extra": ""})}
