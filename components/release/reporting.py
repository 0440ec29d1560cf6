"""A version's report, with the parts that change after it is stored: the gate's decision and the share of fakes."""

from reelgate.components.common.files import read_json, write_text
from reelgate.components.common.pages import render
from reelgate.components.common.tables import read_rows
from reelgate.components.evaluation.operating import OperatingPoint
from reelgate.components.evaluation.report import with_operating_point
from reelgate.components.evaluation.scores import Score, export_scores
from reelgate.components.release.registry import FIGURES, REPORT, SCORES, Registry


def report_of(registry: Registry, version: str, point: OperatingPoint) -> str:
    folder, gate = registry.folder(version), registry.read()["models"][version]["gate"]
    page = (folder / REPORT).read_text("utf-8")
    if gate:
        page = page.replace("<!-- gate -->", render(__file__, "gate.html", version=version, gate=gate))
    return with_operating_point(page, read_json(folder / FIGURES), point)


def publish_report(registry: Registry, version: str, point: OperatingPoint) -> None:
    write_text(registry.report(version), report_of(registry, version, point))
    export_scores(registry.report(version).with_name(SCORES), read_rows(registry.folder(version) / SCORES, Score))
