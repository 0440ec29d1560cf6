"""The commands of dvc.yaml: `python -m reelgate.flows.stages NAME`, in the workspace."""

import errno
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from reelgate.components.common.errors import DISK_FULL, ReelgateError
from reelgate.components.common.files import read_cached, read_json, write_json, write_text
from reelgate.components.common.progress import emit, say
from reelgate.components.common.tables import read_rows, write_rows
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import audit_run
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.findings import AuditSettings, page
from reelgate.components.data.manifest import Video, in_scope, read_manifest, write_manifest
from reelgate.components.data.measures import measure
from reelgate.components.data.mix import contested
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.observations import VALIDATION, Observation
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.scores import Score
from reelgate.components.evaluation.slices import slices
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import write_probe
from reelgate.components.settings.params import ParamsFile
from reelgate.components.settings.plan import make_plan, stored_plan, write_plan
from reelgate.components.settings.sections import read_settings
from reelgate.components.training import selection
from reelgate.components.training.grid import Point, Training
from reelgate.components.training.search_space import SearchSpace
from reelgate.components.training.sweep import SEARCHED, run_sweep
from reelgate.components.training.validation_set import judged
from reelgate.components.video.inputs import Input

MEASURES = ("frames.csv", "videos.csv")


def plan(ws: WorkspaceDir) -> None:
    write_plan(ws, make_plan(ParamsFile(ws.params).params()))


def extract(ws: WorkspaceDir) -> None:
    inputs = [Input(**spec) for spec in stored_plan(ws, "extract")["inputs"]]
    tables = measure(in_scope(read_manifest(ws.manifest)), _clips(ws), inputs)
    (ws.pipeline / "measures").mkdir(exist_ok=True)
    for name, table in zip(MEASURES, tables, strict=True):
        table.to_csv(ws.pipeline / "measures" / name, index=False)


def validate(ws: WorkspaceDir) -> None:
    frames, contents = (
        pd.read_csv(ws.pipeline / "measures" / name, dtype={"id": str, "problem": str}, keep_default_na=False)
        for name in MEASURES
    )
    planned = stored_plan(ws, "validate")
    audit = audit_run.audit_and_report(
        _clips(ws),
        read_manifest(ws.manifest),
        (frames, contents),
        AuditSettings(**planned["audit"]),
        labels=planned["labels"],
    )
    audit_run.stop_if_blocked(audit, page(ws))
    for finding in audit.findings[: audit_run.SHOWN]:
        say(f"  {finding.kind}: {finding.message}", "yellow")
    # Two files, so that no stage before `evaluate` so much as depends on the test videos.
    write_manifest(ws.pipeline / "audit/fit.csv", [v for v in audit.videos if v.split in ("train", "val")])
    write_manifest(ws.pipeline / "audit/test.csv", [v for v in audit.videos if v.split == "test"])
    write_json(ws.pipeline / "audit/findings.json", [asdict(finding) for finding in audit.findings])


def sweep(ws: WorkspaceDir) -> None:
    planned = stored_plan(ws, "sweep")
    videos, results = _fit_videos(ws), ws.pipeline / "sweep"
    spaces, settings = [SearchSpace(**space) for space in planned.get("spaces", [])], read_settings(ws).sweep
    trainings = [Training(**training) for training in planned["trainings"]]
    trials = run_sweep(ws, videos, trainings, planned["seed"], settings, results, planned["weights"], spaces)
    empty = {trial.key for trial in trials if trial.status == "no data"}
    left_out = {(t.detector, t.stream_name, t.stream().needs_motion) for t in _trainings(ws) if t.key in empty}
    for detector, stream, needs_motion in sorted(left_out):
        need = "motion in real and fake videos" if needs_motion else "real and fake faces"
        say(f"  The {stream} stream of {detector} needs {need}, finds too little, and is left out", "yellow")
    write_json(results / "trials.json", [asdict(trial) for trial in trials])


def select(ws: WorkspaceDir) -> None:
    videos, results = _fit_videos(ws), ws.pipeline / "sweep"
    statuses = {trial["key"]: trial["status"] for trial in read_json(results / "trials.json")}
    planned = stored_plan(ws, "select")
    points = [Point(**point) for point in planned["points"] or read_json(results / SEARCHED)["points"]]
    ranked = selection.rank(points, statuses, videos, results)
    best = ranked[0][0]
    rate, folder = planned["false_positives"], ws.pipeline / "model"
    bundle, validation = selection.build(best, _trainings(ws), videos, results, _clips(ws), rate)
    bundle.save(folder)
    write_rows(folder / VALIDATION, Observation, validation)
    write_probe(folder, Predictor(bundle))
    say("  " + " ".join([f"Best of {len(ranked)}: {best.detector}", *(f"{k}={v}" for k, v in best.values.items())]))
    write_json(
        ws.pipeline / "ranking.json",
        [{"detector": p.detector, "values": p.values, "trainings": [*p.trainings.values()], **f} for p, f in ranked],
    )


def evaluate(ws: WorkspaceDir) -> None:
    cache = ScoreCache(ws.pipeline / "model", _clips(ws))
    videos = read_manifest(ws.pipeline / "audit/test.csv")
    made_up = not any(video.fake for video in videos)
    table = cache.scores(judged(videos, "test") if made_up else videos)
    accepted = sorted({f["kind"] for f in read_json(ws.pipeline / "audit/findings.json") if f["accepted"]})
    write_rows(ws.pipeline / "scores.csv", Score, table)
    figures = summarise(contested(table)) | {
        "slices": slices(table),
        "threshold": cache.card["threshold"],
        "accepted": accepted,
        "made_up_fakes": made_up,
    }
    write_json(ws.pipeline / "metrics.json", figures)


def report(ws: WorkspaceDir) -> None:
    from reelgate.components.evaluation.report import make_report

    findings = read_json(ws.pipeline / "audit/findings.json")[: audit_run.SHOWN]
    training = {
        "trials": read_json(ws.pipeline / "sweep/trials.json"),
        "points": read_json(ws.pipeline / "ranking.json"),
    }
    written = make_report(
        f"{training['points'][0]['detector']} on the test split",
        read_rows(ws.pipeline / "scores.csv", Score),
        read_json(ws.pipeline / "metrics.json"),
        [finding["message"] for finding in findings],
        training,
    )
    write_text(ws.pipeline / "report.html", written)


def _clips(ws: WorkspaceDir) -> ClipCache:
    return ClipCache(ws, read_settings(ws).sweep)


def _fit_videos(ws: WorkspaceDir) -> list[Video]:
    return read_manifest(ws.pipeline / "audit/fit.csv")


def _trainings(ws: WorkspaceDir) -> list[Training]:
    """Those that a search tried, or else those of the grid."""
    listed = read_cached(ws.pipeline / "sweep" / SEARCHED) or stored_plan(ws, "sweep")
    return [Training(**training) for training in listed["trainings"]]


STAGES = {stage.__name__: stage for stage in (plan, extract, validate, sweep, select, evaluate, report)}

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
    try:
        STAGES[sys.argv[1]](WorkspaceDir.open(Path.cwd()))
    except (ReelgateError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOSPC:
            raise
        emit({"say": DISK_FULL if isinstance(error, OSError) else str(error), "style": "red", "error": True})
        sys.exit(1)
