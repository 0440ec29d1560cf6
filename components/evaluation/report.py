"""The HTML report on a model: its figures and, after a retrain, the sweep that chose it."""

from collections.abc import Mapping, Sequence
from typing import Any

from reelgate.components.common.errors import short_paths
from reelgate.components.common.pages import render
from reelgate.components.data.mix import contested
from reelgate.components.evaluation import plots
from reelgate.components.evaluation.operating_point import OperatingPoint, in_practice
from reelgate.components.evaluation.scores import Score

LISTED_VIDEOS = 200


def make_report(
    title: str,
    table: Sequence[Score],
    figures: Mapping[str, Any],
    notes: Sequence[str] = (),
    training: Mapping[str, Any] | None = None,
) -> str:
    """`figures` is what `summarise` gave, with the slices, the threshold and what was accepted in its audit."""
    if training:
        training = {
            **training,
            "curves": plots.learning_curves(training["trials"], training["points"][0]["trainings"]),
            "rivals": list({point["detector"]: point for point in reversed(training["points"])}.values()),
            "plot": plots.sweep(training["points"]),
        }
    worst_first = sorted(table, key=lambda row: 0.5 if row.abstained else abs((row.label == "real") - row.score))
    return render(
        __file__,
        "report.html",
        title=title,
        figures=figures,
        notes=notes,
        slices=figures["slices"],
        roc=None if figures["auc"] is None else plots.roc(contested(table), figures["rates"]),
        damage=plots.robustness(figures["robustness"]) if "robustness" in figures else None,
        videos=worst_first[:LISTED_VIDEOS],
        names=short_paths(row.path for row in table),
        training=training,
    )


def with_operating_point(page: str, figures: Mapping[str, Any], point: OperatingPoint) -> str:
    """Apart from the rest, since the share of fakes may change after a report is stored."""
    practice = in_practice(figures["rates"], point.share_of_fakes)
    return page.replace("<!-- operating point -->", render(__file__, "operating.html", practice=practice))
