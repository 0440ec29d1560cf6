"""Register what the pipeline made, and put it before the gate."""

import html
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, file_hash, now, read_json, write_text
from reelgate.components.common.tables import read_rows
from reelgate.components.common.workspace import CARD
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.store import Store
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.scores import Score, export_scores, score_videos, unseen
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.release.gate import Decision, GateSettings, against, on_its_own
from reelgate.components.release.model_store import store_model
from reelgate.components.release.registry import Registry

FIGURES, SCORES, REPORT = "metrics.json", "scores.csv", "report.html"


def register(registry: Registry, bundle: Path, evidence: Sequence[Path]) -> str:
    """Store a bundle with its test results as a new version, unless just these are stored already."""
    files = [*sorted(bundle.iterdir()), *evidence]
    contents = digest([file_hash(file) for file in files if file.name != REPORT])
    with registry.changing() as state:
        if known := next((name for name, model in state["models"].items() if model["contents"] == contents), None):
            return known
        number = len(state["models"]) + 1
        while registry.folder(f"v{number}").exists():  # left by a run that was stopped just here
            number += 1
        version, detector = f"v{number}", read_json(bundle / CARD)["detector"]
        data = Store(registry.workspace).version_in_use()
        store_model(registry, version, files, {"detector": detector, "data": data})
        figures = read_json(registry.folder(version) / FIGURES)
        test = {name: figures[name] for name in ("auc", "auc_interval", "videos", "groups", "accepted")}
        state["models"][version] = {
            "time": now(),
            "detector": detector,
            "data": data,
            "contents": contents,
            "test": test,
            "gate": None,
        }
    return version


def judge(registry: Registry, version: str, settings: GateSettings) -> Decision:
    """Run the gate and record its decision."""
    folder = registry.folder(version)
    decision = on_its_own(read_json(folder / FIGURES), settings)
    if decision.outcome == "pass" and (production := registry.read()["production"]) not in (None, version):
        comparison = _compare(registry, version, production, settings)
        decision = Decision(comparison.outcome, f"{decision.reason}; {comparison.reason}")
    with registry.changing() as state:
        state["models"][version]["gate"] = asdict(decision) | {"settings": settings.model_dump()}
    return decision


def publish_report(registry: Registry, version: str) -> None:
    """The stored report, with the gate's decision at its top."""
    folder, gate = registry.folder(version), registry.read()["models"][version]["gate"]
    banner = f"<p class=note><b>{version}, gate: {gate['outcome']}</b>, because {html.escape(gate['reason'])}.</p>"
    write_text(registry.report(version), (folder / REPORT).read_text("utf-8").replace("<!-- gate -->", banner))
    export_scores(registry.report(version).with_name(SCORES), read_rows(folder / SCORES, Score))


def promote(registry: Registry, version: str, settings: GateSettings, override: str | None = None) -> Decision:
    """Promote if the gate passes, or else if there is a reason to override it."""
    decision = judge(registry, version, settings)
    publish_report(registry, version)
    if decision.outcome != "pass" and not override:
        raise ReelgateError(
            f"The gate says {decision.outcome} for {version}: {decision.reason}.\n"
            "To promote it all the same, add --force --reason TEXT."
        )
    registry.promote(version, decision.outcome, override or decision.reason, forced=bool(override))
    return decision


def _compare(registry: Registry, version: str, production: str, settings: GateSettings) -> Decision:
    """Production is scored on the candidate's test videos: its own figure came from other ones."""
    store = Store(registry.workspace)
    try:
        rival = Bundle.load(registry.folder(production))
    except ReelgateError:  # a decision and not an error, so that --force can replace a damaged model
        return Decision("insufficient", f"{production} cannot be loaded to compare with")
    ours = {row.id: row for row in read_rows(registry.folder(version) / SCORES, Score) if not row.abstained}
    tested = {v.id: v for v in store.current() if v.id in ours and v.label == ours[v.id].label}
    videos = unseen(list(tested.values()), rival.seen, store.fingerprints)
    theirs = [row for row in score_videos(Predictor(rival), videos, ClipCache(store.workspace)) if not row.abstained]
    return against(summarise([ours[row.id] for row in theirs]), summarise(theirs), production, settings)
