"""A version's report, with the parts that change after it is stored: the gate's decision and the share of fakes."""

from pathlib import Path

from reelgate.components.common.files import read_json, remove_partials, write_text
from reelgate.components.common.tables import read_rows
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.report import with_operating_point
from reelgate.components.evaluation.scores import Score, export_scores
from reelgate.components.registry.registry import FIGURES, REPORT, SCORES, Registry
from reelgate.components.reports.gate_header import renew_gate_headers, with_gate_header


def report_of(registry: Registry, version: str, point: OperatingPoint, place: Path) -> str:
    """For the folder `place`."""
    folder = registry.folder(version)
    page = with_gate_header((folder / REPORT).read_text("utf-8"), registry, registry.read(), version, place)
    return with_operating_point(page, read_json(folder / FIGURES), point)


def publish_report(registry: Registry, version: str, point: OperatingPoint) -> None:
    report = registry.report(version)
    with registry.workspace.lock("reports"):
        write_text(report, report_of(registry, version, point, report.parent))
        remove_partials(scores := report.with_name(SCORES))
        export_scores(scores, read_rows(registry.folder(version) / SCORES, Score))
    renew_gate_headers(registry)
