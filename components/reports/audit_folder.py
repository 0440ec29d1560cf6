"""A folder with all that is needed to defend a model, which opens without reelgate."""

import hashlib
import shutil
from dataclasses import asdict
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, file_hash, now, read_json, remove, write_json, write_text
from reelgate.components.common.pages import render
from reelgate.components.common.tables import export_file, read_rows
from reelgate.components.common.workspace import CARD
from reelgate.components.data.store import Store
from reelgate.components.evaluation.operating_point import OperatingPoint, in_practice
from reelgate.components.evaluation.scores import Score, export_scores
from reelgate.components.gate.evidence import tables_in
from reelgate.components.registry.history import in_words, periods_live
from reelgate.components.registry.lineage import changes_since, videos_of
from reelgate.components.registry.registry import (
    DECISION,
    FIGURES,
    PROVENANCE,
    RANKING,
    REPORT,
    SCORES,
    VIDEOS,
    Registry,
)
from reelgate.components.reports.gate_header import with_gate_header
from reelgate.components.reports.model_report import report_of

FORMAT = 1
INDEX = "audit.json"
VIDEO_COLUMNS = ["id", "dataset", "path", "label", "method", "group", "split"]


def write_audit(registry: Registry, version: str, point: OperatingPoint, target: Path) -> None:
    source, state = registry.checked(version), registry.read()
    model, videos = state["models"][version], videos_of(registry, version)
    events = [e for e in state["history"] if version in (e["model"], e.get("replaced"))]
    data = [asdict(v) for v in Store(registry.workspace).versions()]
    names = [entry["name"] for entry in data]
    record = {
        "format": FORMAT,
        "written": now(),
        "model": version,
        "production": version == state["production"],
        **model,
        "data_versions": data[: names.index(model["data"]) + 1] if model["data"] in names else [],
        "data_changes": asdict(changes_since(registry, version)),
        "history": events,
    }
    with atomic(target) as folder:
        shutil.copytree(source, folder, copy_function=shutil.copyfile)
        (folder / "model.yaml").unlink(missing_ok=True)  # BentoML's
        folder.chmod(0o755)
        write_text(folder / REPORT, report_of(registry, version, point, target))
        export_scores(folder / SCORES, read_rows(source / SCORES, Score))
        export_file(folder / VIDEOS, VIDEO_COLUMNS, map(asdict, videos))
        for name in dict.fromkeys(
            filter(None, (event.get("decision") for event in events if event["model"] == version))
        ):
            _copy_decision(registry.decision(name), folder / "gate" / name)
        write_json(folder / INDEX, record)
        figures = read_json(source / FIGURES)
        card = render(
            __file__,
            "card.html",
            version=version,
            record=record,
            periods=periods_live(state["history"], version),
            card=read_json(source / CARD),
            figures=figures,
            practice=in_practice(figures["rates"], point.share_of_fakes),
            videos=videos,
            provenance=read_json(source / PROVENANCE) if (source / PROVENANCE).exists() else None,
            best=read_json(source / RANKING)[0] if (source / RANKING).exists() else None,
            events=[event | {"words": in_words(event)} for event in events],
        )
        write_text(folder / "index.html", with_gate_header(card, registry, state, version, target))
        _write_sums(folder)
        _clear(target)


def _copy_decision(source: Path, target: Path) -> None:
    for name, known in read_json(source / DECISION)["files"].items():
        if file_hash(source / name) != known:
            raise ReelgateError(f"{source / name} is not as it was stored. Restore it from a backup.")
    shutil.copytree(source, target)
    for table in tables_in(source):
        export_scores(target / f"{table}.csv", read_rows(source / f"{table}.csv", Score))


def _write_sums(folder: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    lines = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.relative_to(folder)}\n")
    write_text(folder / "SHA256SUMS", "".join(lines))


def _clear(earlier: Path) -> None:
    """An earlier audit makes way, unless someone has put files of their own into it."""
    if (earlier / INDEX).exists() and (sums := earlier / "SHA256SUMS").exists():
        ours = {sums, *(earlier / line.split("  ", 1)[1] for line in sums.read_text().splitlines())}
        if other := next((path for path in earlier.rglob("*") if path.is_file() and path not in ours), None):
            raise ReelgateError(f"{other} is not part of the audit that is there. Name another folder with --output.")
    elif earlier.is_file() or any(earlier.glob("*")):
        raise ReelgateError(f"{earlier} exists and is not an audit. Name another folder with --output.")
    remove(earlier)
