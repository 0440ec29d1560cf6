"""The HTML report on a model: its figures and, after a retrain, the sweep that chose it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reelgate.components.common.errors import count, short_paths
from reelgate.components.common.pages import figure, render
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
    # By how far each is on the right side of the threshold.
    worst_first = sorted(table, key=lambda r: 0 if r.abstained else (r.score - figures["threshold"]) * (2 * r.fake - 1))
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


def doubts(name: str, figures: Mapping[str, Any], kind: str = "") -> Iterator[str]:
    """About an imported model's figures on some videos, such as those of the kind "test"."""
    videos = f"{kind} video".strip()
    if missing := figures["missing"]:
        total = count(missing + figures["videos"] + figures["abstained"], videos)
        yield f"{name} has no row for {missing:,} of {total}. Its figures leave those out."
    if figures["auc"] is not None and figures["auc_interval"][1] < 0.5:
        yield (
            f"The AUC on {count(figures['videos'], videos)} is {figure(figures['auc'], figures['auc_interval'])}, "
            "which is clearly below chance, so the output is probably reversed. A high score has to mean fake: "
            "swap the classes in the spec, or reverse the table's scores, and import it again."
        )


def with_operating_point(page: str, figures: Mapping[str, Any], point: OperatingPoint) -> str:
    """Apart from the rest, since the share of fakes may change after a report is stored."""
    practice = in_practice(figures["rates"], point.share_of_fakes)
    return page.replace("<!-- operating point -->", render(__file__, "operating.html", practice=practice))
